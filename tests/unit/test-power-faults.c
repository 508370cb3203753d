/* What a trace says of a failing disk and of an update, and the order in which points are taken. */
#include "src/harness/power/explore/spread.h"
#include "src/harness/power/trace/atomic.h"
#include "src/harness/power/trace/exposure.h"
#include "src/harness/power/trace/mishandling.h"

#include <string.h>

#define CALL(kind, path, new_path, inode) \
    "call " kind " app " path " " new_path " " #inode " 0 0 0 0 0 0 % 0\n"
#define WRITE(path, inode, size, offset, length) \
    "call write app " path " % " #inode " " #size " " #offset " " #length " 0 0 0 % 0\n"
#define WRITE_F WRITE("/data/f", 12, 4, 0, 4)
#define SYNC_F CALL("fsync", "/data/f", "%", 12)
#define WRITE_LIBRARY WRITE("/lib/a.so", 12, 4, 0, 4)
#define NEW_LIBRARY CALL("create", "/lib/new", "%", 13) WRITE("/lib/new", 13, 4, 0, 4)
#define RENAME_LIBRARY CALL("rename", "/lib/new", "/lib/a.so", 13)

static VmqFsTrace *parse(const char *text)
{
    g_autoptr(GError) error = NULL;
    VmqFsTrace *trace = vmq_fs_trace_parse(text, 0, 100, &error);
    g_assert_no_error(error);
    return trace;
}

static void assert_says(const VmqDiagnosis *diagnosis, const char *const *fragments)
{
    g_autofree char *text = vmq_diagnosis_format(diagnosis);
    for (; *fragments; fragments++)
        if (!strstr(text, *fragments))
            g_error("'%s' is not in:\n%s", *fragments, text);
}

static void test_mishandlings(void)
{
    static const struct {
        const char *calls;
        int status;
        const char *fragments[4];
    } cases[] = {
        {WRITE_F "error EIO\n" SYNC_F SYNC_F,
         0,
         {"failed with EIO", "then succeeded", "a second one succeeds"}},
        {"error short\n" WRITE_F SYNC_F, 0, {"wrote only a part", "look at its count", "promised 'saved'"}},
        {CALL("truncate", "/data/f", "%", 12) "error ENOSPC\n" WRITE_F,
         1,
         {"did away with the old", "rename it over f", "status 1"}},
        {"error EIO\n" SYNC_F "error EIO\n" SYNC_F, -1, {"(2 times)", "did not end", "give up"}},
        {WRITE_F CALL("sync", "%", "%", 0), 0, {"no call got an error", "only fsync"}},
        {"error ENOSPC\n" WRITE("/data/log", 9, 4, 0, 4)
             CALL("truncate", "/data/f", "%", 12) "error ENOSPC\n" WRITE_F,
         1,
         {"f is left empty", "log", "rename it over f"}},
        {CALL("unlink", "/etc/f", "%", 12)
             CALL("create", "/etc/f", "%", 13) "error ENOSPC\n" WRITE("/etc/f", 13, 0, 0, 0),
         1,
         {"did away with the old", "rename it over /etc/f"}},
        {WRITE_F SYNC_F, 0, {"the file system is at fault"}},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(VmqFsTrace) trace = parse(cases[i].calls);
        g_autoptr(VmqDiagnosis) diagnosis = vmq_diagnosis_new();
        const VmqFaultScene scene = {
            .trace = trace, .next_promise = cases[i].status ? NULL : "saved", .status = cases[i].status};
        vmq_diagnose_mishandling(&scene, diagnosis);
        assert_says(diagnosis, cases[i].fragments);
    }
}

static void test_an_error_on_standard_output_is_named(void)
{
    g_autoptr(VmqFsTrace) trace = parse("error ENOSPC\n" WRITE("/data/t", 13, 0, 0, 0));
    g_autoptr(VmqDiagnosis) diagnosis = vmq_diagnosis_new();
    const VmqFaultScene scene = {
        .trace = trace, .culprit = "/data/f", .next_promise = "oops", .status = 1, .odd_promise = "oops"};
    vmq_diagnose_mishandling(&scene, diagnosis);
    assert_says(diagnosis,
                (const char *const[]){"f is left as it was", "send errors to standard error", NULL});
}

static void test_a_failed_call_has_done_nothing(void)
{
    g_autoptr(VmqFsTrace) trace = parse("error EIO\n" SYNC_F "error short\n" WRITE_F SYNC_F);
    g_assert_cmpuint(trace->calls->len, ==, 2);
    g_assert_cmpuint(trace->failures->len, ==, 2);
    g_assert_null(vmq_fs_trace_parse("error EFOO\n" SYNC_F, 0, 1, NULL));
}

/* The cut is at 5. */
static void test_exposures(void)
{
    static const struct {
        const char *calls;
        const char *fragments[3];
    } cases[] = {
        {CALL("truncate", "/lib/a.so", "%", 12) "at 9\n" WRITE_LIBRARY,
         {"being overwritten in place", "rename it over /lib/a.so"}},
        {WRITE("/var/log/x", 20, 4, 0, 4) WRITE_LIBRARY, {"rename it over /lib/a.so"}},
        {CALL("unlink", "/lib/a.so", "%", 12) NEW_LIBRARY "at 9\n" RENAME_LIBRARY, {"not yet replaced"}},
        {NEW_LIBRARY RENAME_LIBRARY, {"fsync /lib/new before the rename"}},
        {WRITE("/sys/firmware/efi/efivars/BootOrder", 30, 4, 0, 4) "at 9\n" NEW_LIBRARY,
         {"BootOrder", "switch to it in one step"}},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(VmqFsTrace) trace = parse(cases[i].calls);
        g_autoptr(VmqDiagnosis) diagnosis = vmq_diagnose_exposure(trace, 5);
        assert_says(diagnosis, cases[i].fragments);
    }
}

static void test_versions_of_two_runs_are_compared(void)
{
    g_autoptr(VmqFsTrace) one = parse("version\nentry /data/f file 12 4 7\n");
    g_autoptr(VmqFsTrace) moved = parse("version\nentry /data/f file 13 4 7\n");
    g_autoptr(VmqFsTrace) other = parse("version\nentry /data/f file 12 4 8\n");
    g_autoptr(VmqFsTrace) more = parse("version\nentry /data/f file 12 4 7\nentry /data/g file 13 0 0\n");
    g_assert_null(vmq_atomic_find_difference(one, moved));
    g_assert_cmpstr(vmq_atomic_find_difference(one, other), ==, "/data/f");
    g_assert_cmpstr(vmq_atomic_find_difference(one, more), ==, "/data/g");
}

static void test_a_spread_order_has_each_number_once(void)
{
    for (guint count = 0; count <= 64; count++) {
        g_autofree guint *order = vmq_spread_order(count);
        guint64 seen = 0;
        for (guint i = 0; i < count; i++) {
            g_assert_cmpuint(order[i], <, count);
            g_assert_false(seen >> order[i] & 1);
            seen |= G_GUINT64_CONSTANT(1) << order[i];
        }
        g_assert_true(count < 2 || order[1] >= count / 2);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/power-faults/mishandlings", test_mishandlings);
    g_test_add_func("/power-faults/odd-promise", test_an_error_on_standard_output_is_named);
    g_test_add_func("/power-faults/failed-calls", test_a_failed_call_has_done_nothing);
    g_test_add_func("/power-faults/exposures", test_exposures);
    g_test_add_func("/power-faults/versions", test_versions_of_two_runs_are_compared);
    g_test_add_func("/power-faults/spread", test_a_spread_order_has_each_number_once);
    return g_test_run();
}
