/* `vmq power-test`: checks its options, and makes a plan of them or of a replay's. */
#include "src/harness/power/power-test.h"

#include "src/commands/commands.h"
#include "src/commands/image-defaults.h"
#include "src/commands/test/replay-options.h"
#include "src/commands/test/shared-options.h"
#include "src/commands/test/tables.h"
#include "src/harness/power/machine.h"
#include "src/harness/test-report.h"
#include "src/imaging/first-use.h"

#include <string.h>
#include <sys/stat.h>

#define DEFAULT_SIZE (512 * VMQ_MIB)
/* exFAT can be filled only by writing all of it, for each point. */
#define FILLED_EXFAT_SIZE (16 * VMQ_MIB)
#define LEAST_SIZE (8 * VMQ_MIB)
#define DEFAULT_STATES 400
#define DEFAULT_FAULT_STATES 100
#define DEFAULT_ROOT_STATES 24
#define MOST_DEFAULT_JOBS 8

#define FIELD(member) VMQ_FIELD(VmqPowerPlan, member)

const VmqOption vmq_power_test_options[] = {
    {"setup", VMQ_VALUE_TEXT, "CMD", .help = "run first, in /data; what it writes is durable", FIELD(setup)},
    {"workload", VMQ_VALUE_TEXT, "CMD", .help = "the run to record; each line that it prints is a promise",
     FIELD(workload)},
    {"check", VMQ_VALUE_TEXT, "CMD",
     .help = "run on each crash state; $VMQ_ACKED has the promises made by then", FIELD(check)},
    {"atomic", VMQ_VALUE_TEXT, "PATH",
     .help = "check that this file or tree is whole, and as new as the last promise", .repeats = true,
     FIELD(atomic)},
    {"recover", VMQ_VALUE_TEXT, "CMD", .help = "run on each state before the checks, and cut in its turn",
     FIELD(recover)},
    {"fault", VMQ_VALUE_CHOICE, VMQ_FAULT_CHOICES, .help = "what happens to the disk (default cut)",
     .repeats = true},
    {"root", VMQ_VALUE_FLAG, .help = "test the machine's own disks, and boot each state", FIELD(root)},
    {"writeback", VMQ_VALUE_CHOICE, VMQ_WRITEBACK_CHOICES,
     .help = "which orders of writeback to explore (default all)", FIELD(writeback)},
    {"isolate", VMQ_VALUE_FLAG, .help = "check each state in a fresh machine", FIELD(isolate)},
    {"fs", VMQ_VALUE_CHOICE, VMQ_FILE_SYSTEM_CHOICES, .help = "the file system under test (default ext4)",
     FIELD(fs)},
    {"size", VMQ_VALUE_SIZE, "SIZE", .help = "the size of each disk (default 512M; 16M to fill exfat)",
     FIELD(size)},
    {"mount-options", VMQ_VALUE_TEXT, "TEXT", .help = "mount it with these", FIELD(mount_options)},
    {"mkfs", VMQ_VALUE_TEXT, "CMD", .help = "make the storage yourself, on the devices in $VMQ_DISKS",
     FIELD(mkfs)},
    {"mount", VMQ_VALUE_TEXT, "CMD", .help = "open it yourself, and mount it at /data", FIELD(mount)},
    {"disks", VMQ_VALUE_COUNT, "N", .help = "how many devices, for --mkfs (default 1)",
     .most = VMQ_CONFIG_MAX_TEST_DISKS, FIELD(disks)},
    {"sector-size", VMQ_VALUE_CHOICE, "4096|512", .help = "where a write can tear (default 4096)"},
    {"states", VMQ_VALUE_COUNT, "N",
     .help = "cover at most this many (default 400; 100 with no cuts, 24 with --root)", .most = 100000,
     FIELD(states)},
    {"seed", VMQ_VALUE_NUMBER, "N", .help = "which of them (default 1)", .most = G_MAXUINT32, FIELD(seed)},
    {"jobs", VMQ_VALUE_COUNT, "N", .help = "how many at a time (default one for each CPU, up to 8)",
     .most = 256, .letter = 'j', FIELD(jobs)},
    {"keep-going", VMQ_VALUE_FLAG, .help = "check them all, even after a failure", FIELD(keep_going)},
    {"check-timeout", VMQ_VALUE_DURATION, "DURATION",
     .help = "when a checker, a boot or a workload under a fault has hung (default 10 times its usual time, "
             "and at least 1m)",
     FIELD(check_timeout)},
    {"replay", VMQ_VALUE_PATH, "ARTIFACTS_DIR", .help = "check a failed test's state again",
     .role = VMQ_ROLE_DIRECTORY},
    {"cut", VMQ_VALUE_TEXT, "ID", .help = "with --replay, another of the states that it checked"},
    {0},
};

static void read_faults(JsonObject *values, VmqPowerPlan *plan)
{
    g_auto(GStrv) words = vmq_options_list(values, "fault");
    for (VmqFaultKind kind = 0; kind < VMQ_N_FAULT_KINDS; kind++)
        plan->faults[kind] = g_strv_contains((const char *const *)words, vmq_fault_word(kind));
    plan->faults[VMQ_FAULT_CUT] |= !words[0];
}

static guint choose_states(const VmqPowerPlan *plan)
{
    if (plan->root)
        return DEFAULT_ROOT_STATES;
    return plan->faults[VMQ_FAULT_CUT] ? DEFAULT_STATES : DEFAULT_FAULT_STATES;
}

/* It borrows from both arguments. */
static VmqPowerPlan read_plan(const char *image, JsonObject *values)
{
    VmqPowerPlan plan = {.image = image,
                         .env = vmq_options_list(values, "env"),
                         .user = vmq_options_text(values, "user"),
                         .size = DEFAULT_SIZE,
                         .sector_size = vmq_options_is(values, "sector-size", "512") ? 512 : 4096,
                         .disks = 1,
                         .seed = 1,
                         .jobs = MIN(g_get_num_processors(), MOST_DEFAULT_JOBS)};
    vmq_settings_read(vmq_power_test_options, &plan, values);
    vmq_settings_read(vmq_machine_options, &plan.machine, values);
    read_faults(values, &plan);
    if (plan.fs == VMQ_FILE_SYSTEM_EXFAT && plan.faults[VMQ_FAULT_FULL] && !VMQ_IS_GIVEN(&plan, size))
        plan.size = FILLED_EXFAT_SIZE;
    if (!plan.states)
        plan.states = choose_states(&plan);
    return plan;
}

static void plan_clear(VmqPowerPlan *plan)
{
    vmq_settings_clear(vmq_power_test_options, plan);
    vmq_machine_options_clear(&plan->machine);
    g_strfreev(plan->env);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(VmqPowerPlan, plan_clear)

static gboolean check_command_lines(JsonObject *values, GError **error)
{
    static const char *const names[] = {"workload", "check", "setup", "recover", "mkfs", "mount"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *line = vmq_options_text(values, names[i]);
        if (!line)
            continue;
        if (!line[strspn(line, " \t\r\n")])
            return vmq_fail(error, VMQ_ERROR_USAGE, "--%s is empty", names[i]);
        if (!g_utf8_validate(line, -1, NULL))
            return vmq_fail(error, VMQ_ERROR_BAD_VALUE, "--%s is not UTF-8", names[i]);
    }
    return TRUE;
}

static gboolean check_atomic_paths(const VmqPowerPlan *plan, GError **error)
{
    g_auto(GStrv) paths = vmq_power_atomic_paths(plan);
    for (guint i = 0; paths[i]; i++) {
        const char *given = plan->atomic.items[i];
        if (!*given || !g_utf8_validate(given, -1, NULL))
            return vmq_fail(error, VMQ_ERROR_BAD_VALUE, "--atomic needs a path, in UTF-8");
        if (plan->root && !g_path_is_absolute(given))
            return vmq_fail(error, VMQ_ERROR_BAD_VALUE, "--atomic: '%s' must be absolute, with --root",
                            given);
        if (!plan->root && !g_str_equal(paths[i], VMQ_POWER_DIR) &&
            !g_str_has_prefix(paths[i], VMQ_POWER_DIR "/"))
            return vmq_fail(error, VMQ_ERROR_BAD_VALUE,
                            "--atomic: '%s' is not in " VMQ_POWER_DIR ", the disk under test", given);
    }
    return TRUE;
}

static gboolean check_storage(const VmqPowerPlan *plan, JsonObject *values, GError **error)
{
    if (plan->root)
        return vmq_options_refuse(values, "fs size mount-options mkfs mount disks",
                                  "--root, which adds no disk", error);
    if (plan->disks > 1 && !plan->mkfs)
        return vmq_fail(error, VMQ_ERROR_USAGE, "--disks needs --mkfs");
    if (plan->mount && !vmq_options_refuse(values, "mount-options", "--mount, which gives its own", error))
        return FALSE;
    if (plan->size < LEAST_SIZE || plan->size % VMQ_MIB != 0)
        return vmq_fail(error, VMQ_ERROR_BAD_VALUE, "--size must be a whole number of MiB, and at least 8M");
    return TRUE;
}

static gboolean check_plan(const VmqPowerPlan *plan, JsonObject *values, GError **error)
{
    if (!plan->workload || (!plan->check && !plan->atomic.count && !plan->root))
        return vmq_fail(error, VMQ_ERROR_USAGE,
                        "'vmq power-test' needs --workload and --check or --atomic; or --replay");
    if (!check_atomic_paths(plan, error))
        return FALSE;
    if (vmq_options_text(values, "cut"))
        return vmq_fail(error, VMQ_ERROR_USAGE, "--cut needs --replay");
    return check_storage(plan, values, error);
}

static JsonObject *run_test(const VmqCall *call, const VmqTestOptions *options, GError **error)
{
    g_auto(VmqPowerPlan) plan = read_plan(call->operands[0], call->options);
    if (!check_plan(&plan, call->options, error))
        return NULL;
    if (vmq_options_flag(call->options, "dry-run")) {
        const VmqMachineRequest request = vmq_power_test_request(options, &plan);
        return vmq_machine_request_dry_run(call->context, &request, error);
    }
    g_auto(VmqStoredOptions) stored = vmq_replay_options_select(call->options);
    g_autofree char *size = vmq_format_size(plan.size);
    if (plan.size != DEFAULT_SIZE)
        vmq_json_set_strv(stored.values, "size", (const char *const[]){size, NULL});
    g_autoptr(VmqTestResult) result = vmq_power_test_run(options, &plan, &stored);
    return vmq_test_report_new(result);
}

static gboolean is_same_dir(const char *one, const char *other)
{
    struct stat a;
    struct stat b;
    if (stat(one, &a) != 0 || stat(other, &b) != 0)
        return FALSE;
    return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static VmqTestResult *replay_from(const VmqCall *call, const VmqTestOptions *options, const char *dir)
{
    g_autoptr(JsonObject) values = json_object_new();
    vmq_json_merge(values, call->options);
    const char *image = call->operands[0];
    g_autoptr(GError) error = NULL;
    g_autoptr(VmqReplay) replay = vmq_replay_open(call->context, dir, &error);
    if (replay) {
        vmq_replay_options_restore(replay, call->verb, values, &error);
        if (!image)
            image = replay->image;
    }
    g_auto(VmqPowerPlan) plan = read_plan(image, values);
    if (!replay || error)
        return vmq_power_test_refuse_replay(options, &plan, error);
    g_auto(GStrv) missing = vmq_replay_options_list_missing(replay, call->options);
    const VmqReplayRequest request = {replay, vmq_options_text(values, "cut"), (const char *const *)missing};
    return vmq_power_test_replay(options, &plan, &request);
}

static JsonObject *run_replay(const VmqCall *call, const VmqTestOptions *options, const char *dir,
                              GError **error)
{
    if (!vmq_options_refuse(call->options,
                            "setup workload atomic writeback fs size sector-size states seed keep-going "
                            "dry-run fault root mkfs disks",
                            "--replay, which takes it from the artifacts", error))
        return NULL;
    if (options->artifacts && is_same_dir(dir, options->artifacts)) {
        vmq_fail(error, VMQ_ERROR_USAGE, "--artifacts would replace the directory that --replay reads");
        return NULL;
    }
    g_autoptr(VmqTestResult) result = replay_from(call, options, dir);
    return vmq_test_report_new(result);
}

JsonObject *vmq_cmd_power_test(const VmqCall *call, GError **error)
{
    if (!vmq_options_refuse(call->options, "no-agent record-writes", "power-test", error))
        return NULL;
    if (!check_command_lines(call->options, error))
        return NULL;
    g_auto(VmqTestOptions) options = vmq_call_test_options(call);
    const char *replay_dir = vmq_options_text(call->options, "replay");
    if (replay_dir)
        return run_replay(call, &options, replay_dir, error);
    vmq_call_default_to_image_user(call, call->operands[0]);
    return run_test(call, &options, error);
}
