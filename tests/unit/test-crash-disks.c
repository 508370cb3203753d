/* Write logs of several disks, with forced writes and failed requests, against a model that shares no code.
 */
#include "images/crash/disk.h"
#include "tests/support/write-logs.h"

enum {
    DISKS = 3,
    FLASH = DISKS - 1,
    SECTORS = 3,
    ENTRIES = 9,
    ROUNDS = 40,
};

/* A write of one sector, or with no letter a flush. */
typedef struct {
    guint8 disk;
    guint8 sector;
    char letter;
} Step;

typedef struct {
    char letters[DISKS][SECTORS];
} Disks;

static void add_step(VmqLogWriter *writer, Step step, VmqLogFlags flags)
{
    const char data[VMQ_SECTOR_SIZE] = {step.letter};
    const VmqLogEntry entry = {.sector = step.sector, .sectors = step.letter ? 1 : 0, .disk = step.disk};
    if (!step.letter)
        flags |= VMQ_LOG_FLUSH;
    else if (step.disk == FLASH)
        flags |= VMQ_LOG_FUA;
    const gboolean has_data = step.letter && !(flags & VMQ_LOG_FAILED);
    g_assert_true(vmq_log_writer_add(writer, &entry, flags, has_data ? data : NULL, NULL));
}

static VmqWriteLog *open_log(const char *path)
{
    VmqWriteLog *log = vmq_write_log_open(path, SECTORS * VMQ_SECTOR_SIZE, NULL);
    g_assert_nonnull(log);
    return log;
}

/* Requests that failed come in between, and must change nothing. */
static VmqWriteLog *draw_log(GRand *random, Step *steps)
{
    g_autoptr(VmqLogWriter) writer = vmq_log_writer_new(SAMPLE_PATH, NULL);
    for (guint i = 0; i < ENTRIES; i++) {
        steps[i] = (Step){(guint8)draw_below(random, DISKS), (guint8)draw_below(random, SECTORS),
                          "\0abc"[draw_below(random, 4)]};
        if (draw_below(random, 8) == 0)
            add_step(writer, (Step){steps[i].disk, 0, "\0x"[draw_below(random, 2)]}, VMQ_LOG_FAILED);
        add_step(writer, steps[i], VMQ_LOG_WRITE);
    }
    return open_log(SAMPLE_PATH);
}

static gboolean is_pending(const Step *steps, guint index, guint cut)
{
    for (guint i = index; i < cut; i++)
        if (steps[i].disk == steps[index].disk && !steps[i].letter)
            return FALSE;
    return steps[index].disk != FLASH;
}

/* Bit N of @lost drops the Nth step, if that is pending. */
static Disks play(const Step *steps, guint cut, guint lost)
{
    Disks disks = {0};
    for (guint i = 0; i < cut; i++)
        if (steps[i].letter && !(lost >> i & 1 && is_pending(steps, i, cut)))
            disks.letters[steps[i].disk][steps[i].sector] = steps[i].letter;
    return disks;
}

static Disks read_state(const VmqCrashModel *model, const VmqCrashState *state)
{
    Disks disks = {0};
    for (guint disk = 0; disk < DISKS; disk++) {
        g_assert_true(vmq_file_make_blank("disk", SECTORS * VMQ_SECTOR_SIZE, NULL));
        g_assert_true(vmq_crash_write_raw(model, state, disk, "disk", NULL));
        g_autofree char *bytes = vmq_file_read("disk", G_MAXINT, NULL, NULL);
        for (gsize sector = 0; sector < SECTORS; sector++)
            disks.letters[disk][sector] = bytes[sector * VMQ_SECTOR_SIZE];
    }
    return disks;
}

static GHashTable *new_set(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

static gboolean splits_forced_writes(const Step *steps, guint cut)
{
    return cut > 0 && cut < ENTRIES && steps[cut - 1].disk == FLASH && steps[cut - 1].letter &&
           steps[cut].disk == FLASH && steps[cut].letter;
}

/* A flush of one disk says nothing of another, and all are cut at one moment. */
static void test_the_plan_has_each_state_once(void)
{
    for (guint32 seed = 0; seed < ROUNDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        Step steps[ENTRIES];
        g_autoptr(VmqWriteLog) log = draw_log(random, steps);
        g_autoptr(VmqCrashModel) model = vmq_crash_model_new(log, 0, VMQ_SECTOR_SIZE, NULL);
        g_autoptr(GHashTable) possible = new_set();
        for (guint cut = 0; cut <= ENTRIES; cut++) {
            for (guint lost = 0; lost < 1U << cut && !splits_forced_writes(steps, cut); lost++) {
                const Disks disks = play(steps, cut, lost);
                g_hash_table_add(possible, g_bytes_new(&disks, sizeof disks));
            }
        }
        g_autoptr(GArray) promises = g_array_new(FALSE, FALSE, sizeof(guint));
        const VmqCrashRequest request = {.promises = promises, .last = ENTRIES, .most = 1000, .seed = seed};
        g_autoptr(VmqCrashPlan) plan = vmq_crash_plan_new(model, &request);
        for (guint i = 0; i < plan->states->len; i++) {
            const Disks disks = read_state(model, plan->states->pdata[i]);
            g_autoptr(GBytes) key = g_bytes_new(&disks, sizeof disks);
            g_assert_true(g_hash_table_remove(possible, key));
        }
        g_assert_cmpuint(g_hash_table_size(possible), ==, 0);
    }
}

/* That is how a second recording starts from a state of the first. */
static void test_a_log_can_begin_with_a_state(void)
{
    for (guint32 seed = 0; seed < ROUNDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        Step steps[ENTRIES];
        g_autoptr(VmqWriteLog) log = draw_log(random, steps);
        g_autoptr(VmqCrashModel) model = vmq_crash_model_new(log, 0, VMQ_SECTOR_SIZE, NULL);
        g_autofree VmqCrashState *state =
            vmq_crash_state_random(model, draw_below(random, ENTRIES + 1), random);
        g_autoptr(VmqLogWriter) later = vmq_log_writer_new("later.log", NULL);
        add_step(later, (Step){1, 2, 'z'}, VMQ_LOG_WRITE);

        g_autoptr(VmqLogWriter) writer = vmq_log_writer_new("joined.log", NULL);
        guint64 shift = 0;
        g_assert_true(vmq_crash_write_log(model, state, writer, NULL));
        g_assert_true(vmq_log_writer_append(writer, "later.log", &shift, NULL));
        g_autoptr(VmqWriteLog) joined = open_log("joined.log");
        g_assert_cmpuint(vmq_write_log_count_at(joined, shift + VMQ_SECTOR_SIZE), ==, joined->count - 1);
        g_autoptr(VmqCrashModel) second = vmq_crash_model_new(joined, 0, VMQ_SECTOR_SIZE, NULL);
        Disks expected = read_state(model, state);
        for (gboolean lands = FALSE; lands <= TRUE; lands++) {
            g_autofree VmqCrashState *end = vmq_crash_state_new(second, joined->count, !lands);
            const Disks found = read_state(second, end);
            g_assert_cmpmem(&found, sizeof found, &expected, sizeof expected);
            expected.letters[1][2] = 'z';
        }
    }
}

static void test_a_failed_flush_loses_only_its_own_writes(void)
{
    static const Step before[] = {{0, 0, 'a'}, {0, 0, 0}, {0, 1, 'b'}, {1, 0, 'c'}, {1, 0, 0}, {0, 0, 'd'}};
    g_autoptr(VmqLogWriter) writer = vmq_log_writer_new(SAMPLE_PATH, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(before); i++)
        add_step(writer, before[i], VMQ_LOG_WRITE);
    add_step(writer, (Step){0, 0, 0}, VMQ_LOG_FAILED);
    add_step(writer, (Step){0, 2, 'e'}, VMQ_LOG_WRITE);
    g_autoptr(VmqWriteLog) log = open_log(SAMPLE_PATH);
    g_assert_cmpuint(log->failures, ==, 1);
    vmq_write_log_drop_unflushed(log);
    g_autoptr(VmqCrashModel) model = vmq_crash_model_new(log, 0, VMQ_SECTOR_SIZE, NULL);
    g_autofree VmqCrashState *end = vmq_crash_state_new(model, log->count, FALSE);
    const Disks found = read_state(model, end);
    const Disks expected = {{{'a', 0, 'e'}, {'c'}}};
    g_assert_cmpmem(&found, sizeof found, &expected, sizeof expected);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    scratch_add("/crash-disks/plan", test_the_plan_has_each_state_once);
    scratch_add("/crash-disks/joined", test_a_log_can_begin_with_a_state);
    scratch_add("/crash-disks/failed-flush", test_a_failed_flush_loses_only_its_own_writes);
    return g_test_run();
}
