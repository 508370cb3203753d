/* A workload's trace: reading it, --atomic, the warnings, and the diagnosis. */
#include "src/base/error.h"
#include "src/harness/power/trace/atomic.h"
#include "src/harness/power/trace/diagnose.h"
#include "src/harness/power/trace/portability.h"

#include <string.h>

#define LAST_CUT 100
#define UNREAD_INODE 14
#define START "at 1\nstart\nentry /data directory 2 0 0\nentry /data/f file 12 100 0\n"
#define CALL(kind, path, new_path, inode, size) \
    "call " kind " app " path " " new_path " " #inode " " #size " 0 0 0 0 0 % 0\n"
#define WRITE(path, inode, size, offset, length) \
    "call write app " path " % " #inode " " #size " " #offset " " #length " " #length " 7 0 /app 4096\n"
#define NEW_T CALL("create", "/data/t", "%", 13, 0) WRITE("/data/t", 13, 4, 0, 4)
#define SYNC_T CALL("fsync", "/data/t", "%", 13, 4)
#define RENAME_T CALL("rename", "/data/t", "/data/f", 13, 4)
#define SYNC_DIRECTORY CALL("fsync", "/data", "%", 2, 0)
#define ROOT "entry /data directory 2 0 0\n"

static VmqFsTrace *parse(const char *text)
{
    g_autoptr(GError) error = NULL;
    VmqFsTrace *trace = vmq_fs_trace_parse(text, 0, LAST_CUT, &error);
    g_assert_no_error(error);
    return trace;
}

/* @data is the path of the one file that has lost its bytes. */
static gboolean has_bytes(const char *path, const VmqFsCall *write, gpointer data)
{
    (void)write;
    return g_strcmp0(path, data) != 0;
}

/* The checker opens no file whose inode is UNREAD_INODE. */
static gboolean was_opened(guint64 inode, gpointer data)
{
    (void)data;
    return inode != UNREAD_INODE;
}

static VmqDiagnosis *diagnose(const VmqFsTrace *trace, const VmqFsTrace *found, guint promises,
                              const char *damaged)
{
    const VmqCrashScene scene = {trace, 5,         promises,   found->start,     NULL,
                                 TRUE,  has_bytes, was_opened, (gpointer)damaged};
    return vmq_diagnose(&scene);
}

static const struct {
    const char *calls;
    const char *found;
    const char *damaged;
    guint promises;
    const char *fragments[3];
} cases[] = {
    {"source /app 4096 save.c:17\n" NEW_T RENAME_T,
     "entry /data/f file 13 0 0\n",
     NULL,
     0,
     {"f is empty", "never synced (save.c:17)", "fsync t before the rename"}},
    {NEW_T SYNC_T RENAME_T "at 9\n" SYNC_DIRECTORY,
     "entry /data/f file 12 100 0\n",
     NULL,
     1,
     {"f is an earlier file", "not synced yet", "directory /data after the rename, and before the promise"}},
    {NEW_T CALL("unlink", "/data/f", "%", 12, 100),
     "entry /data/t file 13 0 0\n",
     NULL,
     0,
     {"t is empty", "reached the disk before that data", "fsync t before the unlink of f"}},
    {NEW_T SYNC_T RENAME_T SYNC_DIRECTORY,
     "entry /data/f file 13 0 0\n",
     NULL,
     1,
     {"f is empty", "lost all the same", "nobarrier"}},
    {WRITE("/data/f", 12, 100, 0, 10) WRITE("/data/f", 12, 100, 50, 10),
     "entry /data/f file 12 100 0\n",
     "/data/f",
     0,
     {"f has its size", "(2 times)", "any part of a write"}},
    {CALL("truncate", "/data/f", "%", 12, 0) "at 9\n" WRITE("/data/f", 12, 4, 0, 4),
     "entry /data/f file 12 0 0\n",
     NULL,
     0,
     {"f is empty", "had not been made yet", "rename it over f"}},
    {CALL("mmap", "/data/f", "%", 12, 100)
         CALL("msync", "/data/f", "%", 12, 100) "at 9\n" CALL("msync", "/data/f", "%", 12, 100),
     "entry /data/f file 12 100 0\n",
     NULL,
     1,
     {"through its mapping", "not synced yet", "since the last msync"}},
    {WRITE("/data/f", 12, 200, 100, 100) "promises 1\n" NEW_T,
     "entry /data/f file 12 100 0\nentry /data/t file 13 0 0\n",
     NULL,
     1,
     {"f has 100 bytes", "t is empty", "fsync f before the promise"}},
    {NEW_T WRITE("/data/f", 12, 100, 0, 10) "promises 1\n" WRITE("/data/f", 12, 100, 0, 10),
     "entry /data/f file 12 100 0\nentry /data/t file 13 0 0\n",
     "/data/f",
     1,
     {"f has its size", "(2 times)", "fsync f before the promise"}},
    {CALL("mmap", "/data/f", "%", 12, 100),
     "entry /data/f file 12 100 0\n",
     NULL,
     1,
     {"through its mapping", "never synced", "msync f before the promise"}},
    {CALL("unlink", "/data/f", "%", 12, 100) CALL("create", "/data/f", "%", 13, 0),
     "",
     NULL,
     0,
     {"f is missing", "reached the disk before the new data", "rename it over f"}},
    {CALL("unlink", "/data/f", "%", 12, 100) "promises 1\n" CALL("create", "/data/f", "%", 13, 0),
     "entry /data/f file 12 100 0\n",
     NULL,
     1,
     {"f is still there", "unlink", "directory /data after the unlink, and before the promise"}},
    {WRITE("/data/f", 12, 200, 100, 100) WRITE("/data/f", 12, 200, 0, 10),
     "entry /data/f file 12 100 0\n",
     NULL,
     0,
     {"f has 100 bytes", "reached the disk before that data", "fsync f between these changes"}},
    {CALL("create", "/data/log", "%", 14, 0) WRITE("/data/log", 14, 4, 0, 4)
         WRITE("/data/f", 12, 200, 100, 100),
     "entry /data/f file 12 100 0\nentry /data/log file 14 0 0\n",
     NULL,
     1,
     {"log is empty", "and 1 more", "fsync f before the promise"}},
    {NEW_T CALL("mmap", "/data/t", "%", 13, 4) WRITE("/data/f", 12, 200, 100, 100),
     "entry /data/f file 12 100 0\nentry /data/t file 13 0 0\n",
     NULL,
     1,
     {"t is empty", "and 1 more", "fsync f before the promise"}},
};

static void test_diagnoses(void)
{
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat(START, cases[i].calls, NULL);
        g_autofree char *listing = g_strconcat(ROOT, cases[i].found, NULL);
        g_autoptr(VmqFsTrace) trace = parse(text);
        g_autoptr(VmqFsTrace) found = parse(listing);
        g_autoptr(VmqDiagnosis) diagnosis = diagnose(trace, found, cases[i].promises, cases[i].damaged);
        g_autofree char *shown = vmq_diagnosis_format(diagnosis);
        for (gsize k = 0; k < G_N_ELEMENTS(cases[i].fragments); k++)
            if (!strstr(shown, cases[i].fragments[k]))
                g_error("case %" G_GSIZE_FORMAT " lacks '%s':\n%s", i, cases[i].fragments[k], shown);
    }
}

/* The caller frees the text. */
static char *diagnose_culprit(const char *calls, const char *entries, const char *culprit)
{
    g_autoptr(VmqFsTrace) trace = parse(calls);
    g_autoptr(VmqFsTrace) found = parse(entries);
    const VmqCrashScene scene = {.trace = trace,
                                 .cut = 5,
                                 .found = found->start,
                                 .culprit = culprit,
                                 .has_stable_inodes = TRUE,
                                 .has_bytes = has_bytes};
    g_autoptr(VmqDiagnosis) diagnosis = vmq_diagnose(&scene);
    return vmq_diagnosis_format(diagnosis);
}

static void test_only_what_matters_is_blamed(void)
{
    g_autofree char *twice =
        diagnose_culprit(START NEW_T SYNC_T RENAME_T CALL("create", "/data/t", "%", 14, 0) "at 9\n" CALL(
                             "rename", "/data/t", "/data/f", 14, 0),
                         ROOT "entry /data/f file 13 4 0\n", "/data/f");
    g_assert_nonnull(strstr(twice, "f is a version that the program replaced again"));
    g_assert_null(strstr(twice, "fsync"));

    g_autofree char *half = diagnose_culprit(
        START NEW_T WRITE("/data/f", 12, 100, 0, 10) "at 9\n" WRITE("/data/f", 12, 100, 50, 10),
        ROOT "entry /data/f file 12 100 0\n", "/data/f");
    g_assert_true(g_str_has_prefix(half, "f is half updated"));

    g_autofree char *unnamed = diagnose_culprit(
        START CALL("create", "/data/#13%20(deleted)", "%", 13, 0) WRITE("/data/#13%20(deleted)", 13, 4, 0, 4)
            CALL("link", "/proc/9/fd/3", "/data/n", 13, 4),
        ROOT "entry /data/f file 12 100 0\nentry /data/n file 13 0 0\n", "/data/n");
    g_assert_true(g_str_has_prefix(unnamed, "n is empty"));
    g_assert_null(strstr(unnamed, "is missing"));
}

#define VERSION(hash) "version\nentry /data/f file 12 4 " #hash "\n"

static void test_atomic(void)
{
    g_autoptr(VmqFsTrace) trace =
        parse(VERSION(1) "promises 2\n" VERSION(2) "promises 3\n" VERSION(3) "end 1\n" VERSION(4));
    /* By the promises that were made, the oldest contents that may be found. */
    static const guint oldest[] = {1, 2, 2, 3};
    for (guint promises = 0; promises < G_N_ELEMENTS(oldest); promises++) {
        for (guint hash = 1; hash <= 5; hash++) {
            g_autofree char *listing =
                g_strdup_printf("entry /data/f file 9 4 %u\nentry /data/t file 10 0 0\n", hash);
            g_autoptr(VmqFsTrace) found = parse(listing);
            g_assert_cmpint(vmq_atomic_check(trace, promises, found->start, NULL, NULL), ==,
                            hash >= oldest[promises] && hash <= 4);
        }
    }
    g_autoptr(VmqListing) nothing = vmq_listing_new();
    g_assert_false(vmq_atomic_check(trace, 0, nothing, NULL, NULL));
    g_assert_true(vmq_atomic_has_changed(trace, "/data"));
    g_assert_false(vmq_atomic_has_changed(trace, "/dat"));
}

static guint count_warnings(const char *text, guint promises, VmqWarning kind)
{
    g_autoptr(VmqFsTrace) trace = parse(text);
    g_autoptr(VmqTestResult) result = vmq_test_result_new("power-test");
    vmq_warn_of_unportable_calls(trace, promises, result);
    for (guint i = 0; i < result->warnings->len; i++)
        g_assert_cmpint(((VmqTestWarning *)result->warnings->pdata[i])->kind, ==, kind);
    return result->warnings->len;
}

static void test_warnings(void)
{
    g_assert_cmpuint(count_warnings(START NEW_T RENAME_T, 0, VMQ_WARNING_UNSYNCED_RENAME), ==, 1);
    g_assert_cmpuint(count_warnings(START NEW_T SYNC_T RENAME_T, 0, VMQ_WARNING_UNSYNCED_RENAME), ==, 0);
    g_assert_cmpuint(count_warnings(START NEW_T SYNC_T RENAME_T, 1, VMQ_WARNING_UNSYNCED_DIRECTORY), ==, 1);
    g_assert_cmpuint(
        count_warnings(START NEW_T SYNC_T "promises 1\n" SYNC_DIRECTORY, 1, VMQ_WARNING_UNSYNCED_DIRECTORY),
        ==, 1);
    g_assert_cmpuint(
        count_warnings(START NEW_T SYNC_T RENAME_T SYNC_DIRECTORY, 1, VMQ_WARNING_UNSYNCED_DIRECTORY), ==, 0);
}

static void test_damaged_traces(void)
{
    static const char *const texts[] = {
        "at 101\n", "at 5\nat 4\n", "call write\n", "classes 7\n", "entry %4 file 1 1 1\n", "what\n", "\n"};
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(vmq_fs_trace_parse(texts[i], 0, LAST_CUT, &error));
        g_assert_true(vmq_error_is(error, VMQ_ERROR_RECORD_DAMAGED));
    }
}

static const char *pick_path(GRand *random)
{
    static const char *const paths[] = {"/data/f", "/data/t", "/data/d",     "/data/d/x",
                                        "/data",   "%",       "/data/%1B%FF"};
    return paths[g_rand_int_range(random, 0, G_N_ELEMENTS(paths))];
}

/* A guest can claim any calls, whether or not they could have been made. */
static void test_any_trace_is_diagnosed_safely(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint round = 0; round < 3000; round++) {
        g_autoptr(GString) text = g_string_new(START);
        g_autoptr(GString) listing = g_string_new(NULL);
        for (guint i = 0; i < 8; i++) {
            const guint32 bits = g_rand_int(random);
            const char *path = pick_path(random);
            g_string_append_printf(text, "at %u\ncall %s app %s %s %u %u %u 2 2 7 %u %% 0\n", i + 1,
                                   vmq_fs_call_name(g_rand_int_range(random, 0, VMQ_FS_SYNC + 1)), path,
                                   pick_path(random), 11 + (bits & 3), bits >> 2 & 3, bits >> 4 & 3,
                                   bits >> 6 & 1);
            if (bits >> 7 & 1)
                g_string_append_printf(listing, "entry %s file %u %u 0\n", path, 11 + (bits >> 8 & 3),
                                       bits >> 10 & 3);
        }
        g_autoptr(VmqFsTrace) trace = parse(text->str);
        g_autoptr(VmqFsTrace) found = parse(listing->str);
        g_autoptr(VmqDiagnosis) diagnosis = diagnose(trace, found, round & 1, "/data/f");
        g_autofree char *shown = diagnosis ? vmq_diagnosis_format(diagnosis) : g_strdup("");
        g_assert_true(g_utf8_validate(shown, -1, NULL));
        g_assert_null(strchr(shown, '\033'));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/power-trace/diagnoses", test_diagnoses);
    g_test_add_func("/power-trace/blame", test_only_what_matters_is_blamed);
    g_test_add_func("/power-trace/atomic", test_atomic);
    g_test_add_func("/power-trace/warnings", test_warnings);
    g_test_add_func("/power-trace/damaged", test_damaged_traces);
    g_test_add_func("/power-trace/any", test_any_trace_is_diagnosed_safely);
    return g_test_run();
}
