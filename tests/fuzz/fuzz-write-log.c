/* Write logs and their crash states. A sound log is accepted, and an accepted one keeps inside its file and
 * its disk. Each planned state is written as a plain replay of the log gives it, and two states have the same
 * hash just when they have the same disk.
 *
 * The input is five bytes of settings, and then four for each Item. */
#include "images/crash/disk.h"
#include "images/crash/plan.h"
#include "src/base/error.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/write-logs.h"

#include <sys/mman.h>
#include <unistd.h>

#define MOST_ITEMS 24
#define MOST_STATES 6
/* With more, the planner's count of every state takes too long for a fuzzer. */
#define MOST_COUNTED_PIECES 7
#define LEAST_UNCOUNTED_PIECES 17

typedef enum {
    WRITE,
    FLUSH,
    DISCARD,
    PROMISE,
    DAMAGE, /* to one byte of the latest header */
    CUT_SHORT,
    N_ITEMS,
} Item;

/* Returns whether the log is sure to be sound. */
static gboolean build_log(FuzzInput input, GByteArray *log, GArray *promised_sizes)
{
    gboolean sound = TRUE;
    for (guint items = 0, header = 0; items < MOST_ITEMS && input.size > 0; items++) {
        const Item item = fuzz_byte(&input) % N_ITEMS;
        const guint8 place = fuzz_byte(&input);
        const guint8 size = fuzz_byte(&input);
        const guint8 value = fuzz_byte(&input);
        const guint sector = place % DISK_SECTORS;
        const guint sectors = 1 + size % (DISK_SECTORS - sector);
        char letters[DISK_SECTORS + 1] = "";
        for (guint i = 0; item == WRITE && i < sectors; i++)
            letters[i] = ".abc"[value >> i % 4 * 2 & 3];
        header = item < PROMISE ? log->len : header;
        sound &= item < DAMAGE;
        if (item == WRITE || item == FLUSH)
            log_add(log, sector, letters);
        else if (item == DISCARD)
            log_add_header(log, sector, sectors, LOGGED_DISCARD, 0);
        else if (item == PROMISE)
            g_array_append_val(promised_sizes, log->len);
        else if (item == DAMAGE)
            log->data[header + place] = value;
        if (item == CUT_SHORT) {
            g_byte_array_set_size(log, log->len - MIN(log->len, (guint)place * size));
            break;
        }
    }
    return sound;
}

static char *path_of(int fd)
{
    g_assert_no_errno(fd);
    return g_strdup_printf("/proc/self/fd/%d", fd);
}

/* Shares nothing with the model but the order of the pending pieces. */
static GBytes *replay(const VmqCrashModel *model, const GByteArray *bytes, guint unit,
                      const VmqCrashState *state)
{
    const VmqLogEntry *entries = model->log->entries;
    guint8 *disk = g_malloc0(DISK_BYTES);
    guint durable = state->cut;
    guint pieces = 0;
    while (durable > model->first && entries[durable - 1].sectors > 0)
        durable--;
    for (guint i = 0; i < state->cut; i++) {
        for (guint k = 0; k < entries[i].sectors; k++) {
            pieces += i >= durable && (k == 0 || (entries[i].sector + k) % unit == 0);
            g_assert_cmpuint(pieces, <=, state->count);
            if (i < durable || !state->lost[pieces - 1])
                memcpy(disk + (entries[i].sector + k) * VMQ_SECTOR_SIZE,
                       bytes->data + entries[i].data + k * VMQ_SECTOR_SIZE, VMQ_SECTOR_SIZE);
        }
    }
    g_assert_cmpuint(pieces, ==, state->count);
    return g_bytes_new_take(disk, DISK_BYTES);
}

static void assert_written(const VmqCrashModel *model, const VmqCrashState *state, GBytes *expected)
{
    static guint8 disk[DISK_BYTES + 1];
    g_auto(VmqFd) fd = memfd_create("disk", MFD_CLOEXEC);
    g_autofree char *path = path_of(fd);
    g_assert_no_errno(ftruncate(fd, DISK_BYTES));
    g_assert_true(vmq_crash_write_raw(model, state, 0, path, NULL));
    g_assert_cmpint(read(fd, disk, sizeof disk), ==, DISK_BYTES);
    g_assert_true(memcmp(disk, g_bytes_get_data(expected, NULL), DISK_BYTES) == 0);
}

static void check_states(const VmqCrashModel *model, const GByteArray *bytes, guint unit,
                         const GArray *promises, const GPtrArray *states)
{
    g_autoptr(GPtrArray) disks = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (guint i = 0; i < states->len; i++) {
        const VmqCrashState *state = states->pdata[i];
        g_assert_true(state->cut >= model->first && state->cut <= model->log->count);
        g_ptr_array_add(disks, replay(model, bytes, unit, state));
        assert_written(model, state, disks->pdata[i]);
        for (guint k = 0; k < i; k++) {
            const VmqCrashState *earlier = states->pdata[k];
            const gboolean same = g_bytes_equal(disks->pdata[k], disks->pdata[i]);
            g_assert_cmpuint(earlier->cut, <=, state->cut);
            g_assert_true(same ==
                          (vmq_crash_state_hash(model, earlier) == vmq_crash_state_hash(model, state)));
            g_assert_true(!same || vmq_crash_promises_at(promises, earlier->cut) !=
                                       vmq_crash_promises_at(promises, state->cut));
        }
    }
}

static gboolean is_quick_to_plan(const VmqCrashModel *model)
{
    guint most = 0;
    for (guint cut = 0; cut <= model->log->count; cut++)
        most = MAX(most, model->pending_pieces[cut]);
    return most <= MOST_COUNTED_PIECES || most >= LEAST_UNCOUNTED_PIECES;
}

/* Damage can name another disk or force a write, and the replay above knows neither. */
static gboolean is_plain(const VmqWriteLog *log)
{
    for (guint i = 0; i < log->count; i++)
        if (log->entries[i].disk != 0 || log->entries[i].is_forced)
            return FALSE;
    return TRUE;
}

void fuzz_one(FuzzInput input)
{
    const guint unit = fuzz_byte(&input) & 1 ? 8 : 1;
    const guint first = fuzz_byte(&input) % 8;
    const guint most = 1 + fuzz_byte(&input) % MOST_STATES;
    const guint32 seed = fuzz_byte(&input);
    const guint stated_entries = fuzz_byte(&input);
    g_autoptr(GByteArray) bytes = log_new(stated_entries);
    g_autoptr(GArray) promises = g_array_new(FALSE, FALSE, sizeof(guint));
    const gboolean sound = build_log(input, bytes, promises) && stated_entries == 0;
    g_auto(VmqFd) fd = memfd_create("log", MFD_CLOEXEC);
    g_autofree char *path = path_of(fd);
    g_assert_true(vmq_fd_write_all(fd, bytes->data, bytes->len));

    g_autoptr(GError) error = NULL;
    g_autoptr(VmqWriteLog) log = vmq_write_log_open(path, DISK_BYTES, &error);
    if (!log) {
        g_assert_error(error, VMQ_ERROR, VMQ_ERROR_BAD_LOG);
        g_assert_false(sound);
        return;
    }
    for (guint i = 0; i < log->count; i++) {
        const VmqLogEntry *entry = &log->entries[i];
        const guint64 end = entry->data + (guint64)entry->sectors * VMQ_SECTOR_SIZE;
        g_assert_true(!entry->sectors ||
                      (entry->sector < DISK_SECTORS && entry->sector + entry->sectors <= DISK_SECTORS));
        g_assert_cmpuint(end, <=, bytes->len);
        g_assert_cmpuint(vmq_write_log_count_at(log, end - 1), ==, i);
        g_assert_cmpuint(vmq_write_log_count_at(log, end), ==, i + 1);
    }
    g_autoptr(VmqCrashModel) model = vmq_crash_model_new(log, first, unit * VMQ_SECTOR_SIZE, &error);
    g_assert_no_error(error);
    if (!is_quick_to_plan(model))
        return;
    for (guint i = 0; i < promises->len; i++) {
        guint *promise = &g_array_index(promises, guint, i);
        *promise = MAX(vmq_write_log_count_at(log, *promise), model->first);
    }
    g_autoptr(VmqCrashPlan) plan =
        vmq_crash_plan_new(model, &(VmqCrashRequest){promises, model->log->count, most, .seed = seed});
    g_assert_true(plan->states->len >= 1 && plan->states->len <= most);
    if (is_plain(log))
        check_states(model, bytes, unit, promises, plan->states);
}
