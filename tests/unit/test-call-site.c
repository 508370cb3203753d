/* From a traced program's write() to its source line, on programs that are compiled here. */
#include "guests/power/unwind/call-site.h"
#include "guests/power/unwind/elf-object.h"
#include "guests/power/unwind/inflate.h"
#include "src/base/error.h"
#include "src/base/files.h"
#include "src/base/spawn.h"
#include "src/harness/power/record/source-lines.h"

#include <gio/gio.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SAVE_LINES "save.c:11 save.c:13 save.c:7"
#define NO_SITES "none none none"

/* The array of variable length makes main() depend on its frame pointer. */
static const char save_source[] = "#include <fcntl.h>\n"
                                  "#include <pthread.h>\n"
                                  "#include <stdio.h>\n"
                                  "#include <unistd.h>\n"
                                  "static pthread_t thread;\n"
                                  "static void *in_thread(void *fd) {\n"
                                  "    return (void *)(dprintf(*(int *)fd, \"%p\", fd) + 1L); }\n" /* 7 */
                                  "int main(int argc, char **argv) {\n"
                                  "    int fd[argc]; fd[0] = open(\"/dev/null\", O_WRONLY);\n"
                                  "    FILE *file = fdopen(fd[0], \"w\");\n"
                                  "    if (write(fd[0], argv[0], 1) != 1) return 1;\n" /* 11 */
                                  "    fputs(\"buffered\", file);\n"
                                  "    fclose(file);\n" /* 13 */
                                  "    fd[0] = open(\"/dev/null\", O_WRONLY);\n"
                                  "    pthread_create(&thread, NULL, in_thread, fd);\n"
                                  "    pthread_join(thread, NULL);\n"
                                  "    if (argc > 1) execv(argv[1], argv + 1);\n"
                                  "    return 0; }\n";

static const char loader_source[] =
    "#include <dlfcn.h>\n"
    "#include <fcntl.h>\n"
    "#include <unistd.h>\n"
    "int main(int argc, char **argv) {\n"
    "    if (write(open(\"/dev/null\", O_WRONLY), \"\", 1) != 1) return 1;\n"
    "    int (*run)(int, char **) = dlsym(dlopen(argv[1], RTLD_NOW), \"main\");\n"
    "    return run(argc - 1, argv); }\n";

static char *directory;

/* The path of the result, which the caller frees. */
static char *compile(const char *source, const char *name, const char *flags)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *source_path = vmq_path(directory, "save.c");
    g_assert_true(g_file_set_contents(source_path, source, -1, NULL));
    g_autofree char *command = g_strdup_printf("cc save.c -pthread -o %s %s", name, flags);
    g_auto(GStrv) argv = g_strsplit(command, " ", -1);
    vmq_spawn_run((const char *const *)argv, &(VmqSpawnOptions){.cwd = directory}, NULL, &error);
    g_assert_no_error(error);
    return vmq_path(directory, name);
}

static char *describe_site(const VmqTracee *tracee)
{
    VmqCallSite site;
    vmq_call_site_find(tracee, &site);
    if (!*site.object)
        return g_strdup("none");
    g_autoptr(GError) error = NULL;
    const guint64 addresses[] = {0, site.address, G_MAXUINT32};
    g_auto(GStrv) places = vmq_source_lines_find(site.object, addresses, G_N_ELEMENTS(addresses), &error);
    g_assert_no_error(error);
    g_assert_cmpuint(g_strv_length(places), ==, G_N_ELEMENTS(addresses));
    g_assert_cmpstr(places[0], ==, "");
    g_assert_cmpstr(places[2], ==, "");
    return g_strdup(*places[1] ? places[1] : "unknown");
}

static void on_syscall(VmqTracee *tracee, GString *sites)
{
    struct __ptrace_syscall_info call = {0};
    g_assert_cmpint(ptrace(PTRACE_GET_SYSCALL_INFO, tracee->id, sizeof call, &call), >, 0);
    if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
        tracee->number = call.entry.nr;
    } else if (tracee->number == SYS_write) {
        g_autofree char *site = describe_site(tracee);
        g_string_append_printf(sites, "%s%s", sites->len ? " " : "", site);
    }
}

/* @expected has a word for each write() that @program makes. @argument may be NULL. */
static void assert_sites(const char *program, const char *argument, const char *expected)
{
    const pid_t child = fork();
    g_assert_cmpint(child, >=, 0);
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execl(program, program, argument, NULL);
        _exit(127);
    }
    const long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
    g_autoptr(GString) sites = g_string_new(NULL);
    int status = 0;
    for (pid_t id = 0; id != child || WIFSTOPPED(status);) {
        id = waitpid(-1, &status, __WALL);
        g_assert_cmpint(id, >, 0);
        if (!WIFSTOPPED(status)) {
            vmq_tracee_remove(id);
            continue;
        }
        g_assert_cmpint(WSTOPSIG(status), !=, SIGSEGV);
        if (WSTOPSIG(status) == (SIGTRAP | 0x80))
            on_syscall(vmq_tracee_obtain(id), sites);
        else
            ptrace(PTRACE_SETOPTIONS, id, NULL, options);
        ptrace(PTRACE_SYSCALL, id, NULL, NULL);
    }
    g_assert_cmpint(status, ==, 0);
    g_assert_cmpstr(sites->str, ==, expected);
}

typedef struct {
    const char *name;
    const char *flags;
    const char *sites;
} Build;

static const Build builds[] = {
    {"pie-O0", "-g -O0 -fPIE -pie", SAVE_LINES},
    {"pie-O2-fortified", "-g -O2 -fPIE -pie -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2", SAVE_LINES},
    {"static-O0", "-gdwarf-4 -O0 -static", SAVE_LINES},
    {"static-O2", "-g -O2 -static", SAVE_LINES},
    {"compressed", "-g -gz -O2 -no-pie", SAVE_LINES},
    {"static-compressed", "-g -gz -O2 -static", SAVE_LINES},
    {"stripped", "-g -O2 -s", NO_SITES},
};

static void test_build(gconstpointer data)
{
    const Build *build = data;
    g_autofree char *program = compile(save_source, build->name, build->flags);
    assert_sites(program, NULL, build->sites);
}

static void test_exec(void)
{
    g_autofree char *without = compile(save_source, "without", "-s");
    g_autofree char *with = compile(save_source, "with", "-g");
    assert_sites(without, with, NO_SITES " " SAVE_LINES);
    assert_sites(with, without, SAVE_LINES " " NO_SITES);
}

static void test_dlopen(void)
{
    g_autofree char *loader = compile(loader_source, "loader", "-s -ldl");
    g_autofree char *library = compile(save_source, "libsave.so", "-g -O2 -fPIC -shared");
    assert_sites(loader, library, "none " SAVE_LINES);
    g_autofree char *runtime = compile(save_source, "libc-2.0.so", "-g -O2 -fPIC -shared");
    assert_sites(loader, runtime, "none " NO_SITES);
}

/* The line of the library's caller is on the stack, but only its frames can lead there. */
static void test_library_without_lines(void)
{
    g_autofree char *loader = compile(loader_source, "loader-with-lines", "-g -ldl");
    g_autofree char *plain = compile(save_source, "libplain.so", "-s -O2 -fPIC -shared");
    assert_sites(loader, plain, "save.c:5 save.c:7 save.c:7 none");
    g_autofree char *bare = compile(save_source, "libbare.so",
                                    "-s -fPIC -shared -fno-asynchronous-unwind-tables -fno-unwind-tables");
    assert_sites(loader, bare, "save.c:5 " NO_SITES);
}

/* Some versions of addr2line would say save.c:40. */
static void test_header_first(void)
{
    static const char source[] = "#include <fcntl.h>\n"
                                 "#include <unistd.h>\n"
                                 "#line 40 \"put.h\"\n"
                                 "static int put(int fd) { return write(fd, \"\", 1) != 1; }\n"
                                 "#line 6 \"save.c\"\n"
                                 "int main(void) { return put(open(\"/dev/null\", O_WRONLY)); }\n";
    g_autofree char *old = compile(source, "header-4", "-gdwarf-4");
    assert_sites(old, NULL, "put.h:40");
    g_autofree char *new = compile(source, "header-5", "-gdwarf-5 -gz");
    assert_sites(new, NULL, "save.c:6");
}

/* The sanitizers judge this one too. */
static void test_damaged_frames(void)
{
    g_autofree char *program = compile(save_source, "damaged", "-g -O2");
    struct stat status;
    g_assert_cmpint(stat(program, &status), ==, 0);
    const VmqCfi *whole = vmq_elf_object_cfi(vmq_elf_object_obtain(program, status.st_ino), program);
    g_assert_cmpuint(whole->functions.count, >=, 2);
    for (size_t size = 1; size <= whole->size; size++) {
        g_autofree uint8_t *bytes = g_memdup2(whole->bytes, size);
        bytes[g_test_rand_int_range(0, (gint32)size)] = (uint8_t)g_test_rand_int();
        VmqCfi cfi = {.bytes = bytes, .size = size, .address = whole->address};
        vmq_cfi_index(&cfi);
        for (size_t i = 0; i < cfi.functions.count; i++) {
            VmqCfiRow row;
            g_assert_cmpuint(cfi.functions.items[i].offset, <, size);
            vmq_cfi_find(&cfi, cfi.functions.items[i].end - 1, &row);
        }
        free(cfi.functions.items);
    }
}

static void assert_inflates(const void *plain, gsize size, int level)
{
    g_autoptr(GZlibCompressor) zlib = g_zlib_compressor_new(G_ZLIB_COMPRESSOR_FORMAT_ZLIB, level);
    const gsize capacity = 2 * size + 64;
    g_autofree uint8_t *stream = g_malloc(capacity);
    gsize taken = 0;
    gsize length = 0;
    const GConverterResult result = g_converter_convert(G_CONVERTER(zlib), plain, size, stream, capacity,
                                                        G_CONVERTER_INPUT_AT_END, &taken, &length, NULL);
    g_assert_cmpint(result, ==, G_CONVERTER_FINISHED);
    g_autofree uint8_t *bytes = g_malloc(size);
    g_assert_true(vmq_inflate(stream, length, bytes, size));
    g_assert_cmpmem(bytes, (int)size, plain, (int)size);
    g_assert_false(vmq_inflate(stream, length, bytes + 1, size - 1));
    g_assert_false(vmq_inflate(stream, length / 2, bytes, size));
}

/* Stored blocks, the fixed code, and codes of the stream's own. */
static void test_inflate(void)
{
    g_autofree char *program = NULL;
    gsize size = 0;
    g_assert_true(g_file_get_contents("/proc/self/exe", &program, &size, NULL));
    size = MIN(size, 200000);
    assert_inflates(program, size, 0);
    assert_inflates("again and again", strlen("again and again"), 9);
    assert_inflates(program, size, 9);
}

static void test_not_an_object(void)
{
    g_autofree char *path = vmq_path(directory, "text");
    g_assert_true(g_file_set_contents(path, save_source, -1, NULL));
    struct stat status;
    g_assert_cmpint(stat(path, &status), ==, 0);
    g_assert_null(vmq_elf_object_obtain(path, status.st_ino + 1));
    g_assert_false(vmq_elf_object_has_lines(vmq_elf_object_obtain(path, status.st_ino)));
    g_autoptr(GError) error = NULL;
    g_assert_null(vmq_source_lines_find(path, &(guint64){1}, 1, &error));
    g_assert_error(error, VMQ_ERROR, VMQ_ERROR_PROGRAM_FAILED);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    /* As vmq does: addr2line may end before it has read its input. */
    (void)signal(SIGPIPE, SIG_IGN);
    directory = g_dir_make_tmp("vmq-call-site-XXXXXX", NULL);
    g_assert_nonnull(directory);
    for (gsize i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autofree char *name = g_strconcat("/call-site/build/", builds[i].name, NULL);
        g_test_add_data_func(name, &builds[i], test_build);
    }
    g_test_add_func("/call-site/exec", test_exec);
    g_test_add_func("/call-site/dlopen", test_dlopen);
    g_test_add_func("/call-site/library-without-lines", test_library_without_lines);
    g_test_add_func("/call-site/header-first", test_header_first);
    g_test_add_func("/call-site/damaged-frames", test_damaged_frames);
    g_test_add_func("/call-site/inflate", test_inflate);
    g_test_add_func("/call-site/not-an-object", test_not_an_object);
    const int status = g_test_run();
    vmq_tree_remove(directory, NULL);
    g_free(directory);
    return status;
}
