#include "images/crash/disk.h"
#include "src/base/spawn.h"
#include "tests/support/write-logs.h"

#define SEEDS 300

/* Two states have one hash if, and only if, they have one disk. */
static void test_hashes(void)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_auto(Sample) sample = sample_new(seed);
        g_autoptr(GHashTable) disks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_autoptr(GHashTable) by_hash = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
        for (guint cut = sample.first; cut <= sample.count; cut++) {
            char disk[DISK_SECTORS + 1];
            const guint pieces = brute_play(&sample, cut, 0, disk);
            for (guint lost = 0; lost < 1U << pieces; lost++) {
                g_autofree VmqCrashState *state = state_of_mask(&sample, cut, lost);
                g_assert_cmpuint(state->count, ==, pieces);
                brute_play(&sample, cut, lost, disk);
                const guint64 hash = vmq_crash_state_hash(sample.model, state);
                const char *known = g_hash_table_lookup(by_hash, &hash);
                g_assert_cmpstr(known ? known : disk, ==, disk);
                g_hash_table_insert(by_hash, g_memdup2(&hash, sizeof hash), g_strdup(disk));
                g_hash_table_add(disks, g_strdup(disk));
            }
        }
        g_assert_cmpuint(g_hash_table_size(by_hash), ==, g_hash_table_size(disks));
    }
}

static void assert_disk_holds(const char *path, const char *letters)
{
    const gsize size = strlen(letters) * VMQ_SECTOR_SIZE;
    g_autofree char *expected = g_malloc0(size);
    for (gsize i = 0; letters[i]; i++)
        expected[(i + 1) * VMQ_SECTOR_SIZE - 1] = (char)(letters[i] == BLANK ? 0 : letters[i]);
    g_autofree char *found = NULL;
    gsize length = 0;
    g_assert_true(g_file_get_contents(path, &found, &length, NULL));
    g_assert_cmpmem(found, (int)length, expected, (int)size);
}

static void assert_raw_disk(const VmqCrashModel *model, const VmqCrashState *state, const char *letters)
{
    g_assert_true(vmq_file_make_blank("disk.img", strlen(letters) * VMQ_SECTOR_SIZE, NULL));
    g_assert_true(vmq_crash_write_raw(model, state, 0, "disk.img", NULL));
    assert_disk_holds("disk.img", letters);
}

static void test_raw_disks(void)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_auto(Sample) sample = sample_new(seed);
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        for (guint cut = sample.first; cut <= sample.count; cut++) {
            g_autofree VmqCrashState *state = vmq_crash_state_random(sample.model, cut, random);
            char disk[DISK_SECTORS + 1];
            brute_play(&sample, cut, mask_of_state(state), disk);
            assert_raw_disk(sample.model, state, disk);
        }
    }
}

static void convert(const char *from, const char *format, const char *to)
{
    g_assert_true(vmq_spawn_run((const char *const[]){"qemu-img", "convert", "-O", format, from, to, NULL},
                                NULL, NULL, NULL));
}

/* Starts from the disk in disk.img. */
static void assert_qcow2_disk(const VmqCrashModel *model, const VmqCrashState *state, const char *letters)
{
    g_autofree char *path = g_canonicalize_filename("disk.qcow2", NULL);
    convert("disk.img", "qcow2", path);
    g_assert_true(vmq_crash_write_qcow2(model, state, 0, path, NULL));
    convert(path, "raw", "result.img");
    assert_disk_holds("result.img", letters);
}

static void test_qcow2_disks(void)
{
    g_assert_true(vmq_file_make_blank("disk.img", DISK_BYTES, NULL));
    for (guint32 seed = 0; seed < 12; seed++) {
        g_auto(Sample) sample = sample_new(seed);
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree VmqCrashState *state = vmq_crash_state_random(sample.model, sample.count, random);
        char disk[DISK_SECTORS + 1];
        brute_play(&sample, sample.count, mask_of_state(state), disk);
        assert_qcow2_disk(sample.model, state, disk);
    }
}

/* One write is longer than a read of the log, and there are more than one run of qemu-io takes. The second
 * time, the disk is not blank: zeros must be written, and a lost write must leave what was there. */
static void test_large(void)
{
    g_autofree char *letters = g_strnfill(2 * VMQ_LOG_MOST_READ + 8, 'a');
    g_autoptr(GByteArray) bytes = log_new(0);
    log_add(bytes, 0, letters);
    for (guint sector = 0; sector < 1200; sector += 2) {
        log_add(bytes, sector, "b");
        letters[sector] = 'b';
    }
    const guint64 size = strlen(letters) * VMQ_SECTOR_SIZE;
    g_autoptr(VmqWriteLog) log = log_open(bytes, bytes->len, size, NULL);
    g_autoptr(VmqCrashModel) model = vmq_crash_model_new(log, 0, 4096, NULL);
    g_autofree VmqCrashState *whole = vmq_crash_state_new(model, log->count, FALSE);
    g_assert_true(vmq_file_make_blank("disk.img", size, NULL));
    assert_qcow2_disk(model, whole, letters);
    assert_raw_disk(model, whole, letters);

    g_autoptr(GByteArray) later_bytes = log_new(3);
    log_add(later_bytes, 0, "c.");
    log_add(later_bytes, 0, "");
    log_add(later_bytes, 1, "dd");
    g_autoptr(VmqWriteLog) later_log = log_open(later_bytes, later_bytes->len, size, NULL);
    g_autoptr(VmqCrashModel) later = vmq_crash_model_new(later_log, 0, 4096, NULL);
    g_autofree VmqCrashState *flushed = vmq_crash_state_new(later, 3, TRUE);
    letters[0] = 'c';
    letters[1] = BLANK;
    assert_qcow2_disk(later, flushed, letters);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    scratch_add("/crash-model/hashes", test_hashes);
    scratch_add("/crash-model/raw-disks", test_raw_disks);
    scratch_add("/crash-model/qcow2-disks", test_qcow2_disks);
    scratch_add("/crash-model/large", test_large);
    return g_test_run();
}
