/* Every command, with the options that need no file of their own. */
#include "src/commands/table.h"
#include "src/commands/commands.h"

#include "src/base/error.h"
#include "src/base/text.h"
#include "src/commands/image/options.h"
#include "src/commands/test/tables.h"
#include "src/machine/config.h"

#include <string.h>

#define OPTIONS(...) ((const VmqOption[]){__VA_ARGS__, {0}})
#define OPERAND(label, what, ...) \
    { \
        .name = (label), .kind = VMQ_OPERAND_##what, __VA_ARGS__ \
    }
#define MACHINE_NAME OPERAND("NAME", MACHINE)
#define IMAGE_NAME OPERAND("NAME", STORED_IMAGE)

static const VmqOption dry_run_option[] = {
    {"dry-run", VMQ_VALUE_FLAG, .help = "print the QEMU command, and change nothing"},
    {0},
};

static const VmqOption up_options[] = {
    {"image", VMQ_VALUE_TEXT, "IMAGE", .help = "what the machine is a clone of (default debian)",
     .role = VMQ_ROLE_IMAGE},
    {"no-wait", VMQ_VALUE_FLAG, .help = "return once QEMU runs, before the guest is ready"},
    {0},
};

static const VmqOption down_options[] = {
    {"all", VMQ_VALUE_FLAG, .help = "every machine"},
    {"keep", VMQ_VALUE_FLAG, .help = "keep the disks, so that 'up' boots them again"},
    {"force", VMQ_VALUE_FLAG, .help = "do not wait for a clean shutdown"},
    {0},
};

static const VmqOption state_option[] = {
    {"state", VMQ_VALUE_CHOICE, "s3|s4", .help = "suspend to RAM (the default), or hibernate"},
    {0},
};

static const VmqOption follow_option[] = {
    {"follow", VMQ_VALUE_FLAG, .help = "go on until the machine stops", .letter = 'f', .not_in_mcp = true},
    {0},
};

static const VmqOption account_options[] = {
    {"env", VMQ_VALUE_PAIR, "K=V", "set a variable for guest commands", .repeats = TRUE},
    {"user", VMQ_VALUE_TEXT, "USER",
     .help = "run them as this user, in a login session (default root, or a container's User)"},
    {0},
};

static const VmqOption cwd_option[] = {
    {"cwd", VMQ_VALUE_TEXT, "DIR", .help = "start in this directory (default the work directory)"},
    {0},
};

static const VmqOption command_options[] = {
    {"stdin", VMQ_VALUE_FLAG, .help = "pass standard input on; otherwise it is closed",
     .role = VMQ_ROLE_STDIN},
    {"expect-outcome", VMQ_VALUE_CHOICE, "poweroff|reboot|panic|suspend|hibernate",
     .help = "succeed only if the guest does this"},
    {0},
};

static const VmqOption exclude_option[] = {
    {"exclude", VMQ_VALUE_TEXT, "GLOB", "leave out what matches", .repeats = TRUE},
    {0},
};

static const VmqOption expect_options[] = {
    {"regex", VMQ_VALUE_FLAG, .help = "TEXT and each --reject are regular expressions"},
    {"reject", VMQ_VALUE_TEXT, "TEXT", "fail if this comes first", .repeats = TRUE},
    {0},
};

static const VmqOption test_options[] = {
    {"jobs", VMQ_VALUE_COUNT, "N", .help = "how many scenarios at a time (default 1)", .most = 256,
     .letter = 'j'},
    {"filter", VMQ_VALUE_TEXT, "GLOB", "only those whose path or name matches", .repeats = TRUE},
    {"shard", VMQ_VALUE_TEXT, "I/N", .help = "only the Ith of N parts of them"},
    {"list", VMQ_VALUE_FLAG, .help = "check them and print their paths, but run nothing"},
    {0},
};

static const VmqOption crash_options[] = {
    {"power-loss", VMQ_VALUE_FLAG, .help = "also drop the writes that were not flushed"},
    {"seed", VMQ_VALUE_NUMBER, "N", .help = "drop a random part of them, chosen by this",
     .most = G_MAXUINT32},
    {0},
};

static const VmqOption report_options[] = {
    {"junit", VMQ_VALUE_OUTPUT, "FILE", .help = "also write the result as JUnit XML"},
    {"tap", VMQ_VALUE_FLAG, .help = "print the result as TAP", .not_in_mcp = true},
    {"collect", VMQ_VALUE_TEXT, "GUEST_PATH", "copy this into the artifacts", .repeats = TRUE},
    {"artifacts", VMQ_VALUE_OUTPUT, "DIR",
     .help = "keep evidence here, even of a pass (default a new directory in vmq-artifacts)",
     .role = VMQ_ROLE_DIRECTORY},
    {"strict", VMQ_VALUE_FLAG, .help = "a warning is an error"},
    {"keep", VMQ_VALUE_FLAG, .help = "leave the machine as it is at the end"},
    {0},
};

static const VmqOption mcp_options[] = {
    {"root", VMQ_VALUE_PATH, "DIR", .help = "the only host directory within reach (default the current one)",
     .role = VMQ_ROLE_DIRECTORY},
    {"allow-net", VMQ_VALUE_FLAG, .help = "allow --net nat, and 'image fetch' from a URL"},
    {"audit", VMQ_VALUE_OUTPUT, "FILE", .help = "append each call's time, tool, machine and result"},
    {0},
};

const VmqVerb vmq_verbs[] = {
    {.section = "Machines",
     .name = "up",
     .summary =
         "create a machine (or all in vmq.conf) if absent, start it if stopped, and wait until it is ready",
     .run = vmq_cmd_up,
     .operands = {OPERAND("NAME", MACHINE, .optional = true, .may_be_declared = true)},
     .options = {up_options, vmq_machine_options, dry_run_option},
     .timeout = "the boot (default 5m)",
     .view = VMQ_VIEW_STARTED,
     .action = VMQ_ACTION_START},
    {.name = "down",
     .summary = "shut machines (or all in vmq.conf) down cleanly, and delete them",
     .run = vmq_cmd_down,
     .operands = {OPERAND("NAME", MACHINE, .optional = true, .repeats = true, .may_be_declared = true)},
     .options = {down_options},
     .timeout = "the shutdown, after which the machine is killed (default 1m)",
     .view = VMQ_VIEW_STOPPED,
     .action = VMQ_ACTION_SHUT_DOWN},
    {.name = "crash",
     .summary = "stop a machine at once, and keep its disks",
     .run = vmq_cmd_crash,
     .operands = {MACHINE_NAME},
     .options = {crash_options},
     .timeout = "the wait for another command on this machine (default 2m)",
     .view = VMQ_VIEW_LOST_WRITES,
     .action = VMQ_ACTION_CRASH},
    {.name = "status",
     .summary = "list machines and their states",
     .run = vmq_cmd_status,
     .operands = {OPERAND("NAME", MACHINE, .optional = true)},
     .timeout = "the wait for an answer, after which a state is unknown (default 3s)",
     .view = VMQ_VIEW_STATUS,
     .is_read_only = true},
    {.name = "suspend",
     .summary = "have the guest put itself to sleep",
     .run = vmq_cmd_suspend,
     .operands = {MACHINE_NAME},
     .options = {state_option},
     .timeout = "the wait for the sleep (default 2m)",
     .action = VMQ_ACTION_SLEEP},
    {.name = "wake",
     .summary = "wake the guest, and wait until the same boot answers",
     .run = vmq_cmd_wake,
     .operands = {MACHINE_NAME},
     .options = {vmq_wake_options},
     .timeout = "the wait for the answer (default 2m)",
     .action = VMQ_ACTION_WAKE},
    {.name = "set",
     .summary = "set lid=open|closed, ac=on|off, battery=PERCENT, link=up|down, lan=NAME|none, or "
                "disk=ok|write-error|read-error|full (disk2 is the first --disk)",
     .run = vmq_cmd_set,
     .operands = {MACHINE_NAME, OPERAND("KEY=VALUE", CONDITION, .repeats = true)},
     .timeout = "the change, and the wake if the lid opens (default 2m)",
     .action = VMQ_ACTION_USE_CONTROLS},
    {.name = "press",
     .summary = "press the power or the sleep button; either wakes a guest that sleeps",
     .run = vmq_cmd_press,
     .operands = {MACHINE_NAME, OPERAND("BUTTON", CHOICE, .choice = vmq_press_button)},
     .timeout = "the press, or the wake (default 2m)",
     .action = VMQ_ACTION_USE_CONTROLS},
    {.name = "wait",
     .summary = "wait until a machine is ready, suspended, stopped or panicked, or has a desktop",
     .run = vmq_cmd_wait,
     .operands = {MACHINE_NAME, OPERAND("STATE", CHOICE, .choice = &vmq_wait_state)},
     .timeout = "the wait (default 5m)",
     .exits = VMQ_EXITS_TEST,
     .action = VMQ_ACTION_AWAIT_STATE,
     .is_read_only = true},
    {.name = "snapshot",
     .summary = "save a running machine's RAM, disks and firmware variables",
     .run = vmq_cmd_snapshot,
     .operands = {MACHINE_NAME, OPERAND("TAG", SNAPSHOT)},
     .timeout = "the saving (default 5m)"},
    {.name = "restore",
     .summary = "take a machine back to a snapshot, and wait until it is ready",
     .run = vmq_cmd_restore,
     .operands = {MACHINE_NAME, OPERAND("TAG", SNAPSHOT)},
     .timeout = "the restore (default 5m)",
     .action = VMQ_ACTION_RESTORE},
    {.name = "events",
     .summary = "print what QEMU and the supervisor have seen",
     .run = vmq_cmd_events,
     .operands = {MACHINE_NAME},
     .options = {follow_option},
     .timeout = "--follow (default none)",
     .view = VMQ_VIEW_EVENTS,
     .waits_only_to_follow = true,
     .is_read_only = true},
    {.name = "qmp",
     .summary = "send QEMU one QMP command",
     .run = vmq_cmd_qmp,
     .operands = {MACHINE_NAME, OPERAND("COMMAND", TEXT), OPERAND("JSON", TEXT, .optional = true)},
     .timeout = "the wait for the reply (default 2m)",
     .view = VMQ_VIEW_QMP_REPLY,
     .action = VMQ_ACTION_SEND_QMP,
     .not_in_mcp = true},

    {.section = "Inside a guest",
     .name = "run",
     .summary = "run one command, or the image's entry point, in a fresh machine, and delete it",
     .run = vmq_cmd_run,
     .operands = {OPERAND("IMAGE", IMAGE)},
     .argv = VMQ_ARGV_OR_ENTRY_POINT,
     .options = {account_options, cwd_option, command_options, vmq_machine_options, dry_run_option},
     .timeout = "the boot and the command (default 5m for the boot, and none for the command)",
     .exits = VMQ_EXITS_GUEST},
    {.name = "exec",
     .summary = "run a command in a machine",
     .run = vmq_cmd_exec,
     .operands = {MACHINE_NAME},
     .argv = VMQ_ARGV_REQUIRED,
     .options = {account_options, cwd_option, command_options,
                 OPTIONS({"detach", VMQ_VALUE_FLAG, .help = "return once the command has started"},
                         {"desktop", VMQ_VALUE_FLAG, .help = "run it in the graphical session"})},
     .timeout = "the command (default none)",
     .exits = VMQ_EXITS_GUEST},
    {.name = "shell",
     .summary = "open a shell in a machine",
     .run = vmq_cmd_shell,
     .operands = {MACHINE_NAME},
     .argv = VMQ_ARGV_OPTIONAL,
     .options = {account_options, cwd_option},
     .timeout = "the shell (default none)",
     .exits = VMQ_EXITS_GUEST,
     .not_in_mcp = true},
    {.name = "ssh",
     .summary = "log in, or run a command, through the guest's ssh server",
     .run = vmq_cmd_ssh,
     .operands = {MACHINE_NAME},
     .argv = VMQ_ARGV_OPTIONAL,
     .options = {OPTIONS({"user", VMQ_VALUE_TEXT, "USER", .help = "log in as this user (default root)"})},
     .timeout = "the session (default none)",
     .exits = VMQ_EXITS_GUEST,
     .not_in_mcp = true},
    {.name = "put",
     .summary = "copy a file or tree into a machine",
     .run = vmq_cmd_put,
     .operands = {MACHINE_NAME, OPERAND("HOST_PATH", INPUT), OPERAND("GUEST_PATH", TEXT)},
     .options = {exclude_option,
                 OPTIONS({"user", VMQ_VALUE_TEXT, "USER", .help = "who owns the copies (default root)"},
                         {"git", VMQ_VALUE_CHOICE, "head|worktree",
                          .help = "only a checkout's last commit, or what git does not ignore"})},
     .timeout = "the copy (default none)"},
    {.name = "get",
     .summary = "copy a file or tree out of a machine",
     .run = vmq_cmd_get,
     .operands = {MACHINE_NAME, OPERAND("GUEST_PATH", TEXT), OPERAND("HOST_PATH", OUTPUT)},
     .timeout = "the copy (default none)"},

    {.section = "The serial console",
     .name = "logs",
     .summary = "print the serial console's output",
     .run = vmq_cmd_logs,
     .operands = {MACHINE_NAME},
     .options = {follow_option,
                 OPTIONS({"raw", VMQ_VALUE_FLAG, .help = "keep escape sequences and control characters"})},
     .timeout = "--follow (default none)",
     .view = VMQ_VIEW_CONSOLE_LOG,
     .action = VMQ_ACTION_READ_CONSOLE,
     .waits_only_to_follow = true,
     .is_read_only = true},
    {.name = "console",
     .summary = "join the serial console; Ctrl-] leaves it",
     .run = vmq_cmd_console,
     .operands = {MACHINE_NAME},
     .timeout = "the visit (default none)",
     .action = VMQ_ACTION_READ_CONSOLE,
     .not_in_mcp = true},
    {.name = "send",
     .summary = "type a line on the serial console",
     .run = vmq_cmd_send,
     .operands = {MACHINE_NAME, OPERAND("TEXT", TEXT)},
     .timeout = "the wait for the supervisor (default 2m)"},
    {.name = "expect",
     .summary = "wait for text on the serial console",
     .run = vmq_cmd_expect,
     .operands = {MACHINE_NAME, OPERAND("TEXT", TEXT)},
     .options = {expect_options},
     .timeout = "the wait (default 2m)",
     .exits = VMQ_EXITS_TEST,
     .view = VMQ_VIEW_MATCHED_LINE,
     .action = VMQ_ACTION_AWAIT_TEXT},

    {.section = "The screen",
     .name = "screenshot",
     .summary = "save the screen as a PNG",
     .run = vmq_cmd_screenshot,
     .operands = {MACHINE_NAME},
     .options = {OPTIONS(
         {"output", VMQ_VALUE_OUTPUT, "FILE", .help = "where (default NAME.png)", .letter = 'o'})},
     .timeout = "the wait for QEMU (default 2m)",
     .view = VMQ_VIEW_PICTURE},
    {.name = "keys",
     .summary = "press keys, such as enter or ctrl-alt-delete",
     .run = vmq_cmd_keys,
     .operands = {MACHINE_NAME, OPERAND("KEY", TEXT, .repeats = true)},
     .timeout = "the typing (default 2m)"},
    {.name = "type",
     .summary = "type text on the keyboard",
     .run = vmq_cmd_type,
     .operands = {MACHINE_NAME, OPERAND("TEXT", TEXT)},
     .timeout = "the typing (default 2m)"},
    {.name = "click",
     .summary = "click at a pixel of the screen",
     .run = vmq_cmd_click,
     .operands = {MACHINE_NAME, OPERAND("X", TEXT), OPERAND("Y", TEXT)},
     .options = {OPTIONS(
         {"button", VMQ_VALUE_CHOICE, "left|middle|right", .help = "which button (default left)"},
         {"double", VMQ_VALUE_FLAG, .help = "click twice"})},
     .timeout = "the wait for QEMU (default 2m)"},

    {.section = "Tests",
     .name = "sleep-test",
     .summary = "test what software does when its machine sleeps",
     .run = vmq_cmd_sleep_test,
     .operands = {OPERAND("IMAGE", IMAGE, .optional = true)},
     .argv = VMQ_ARGV_OPTIONAL,
     .options = {vmq_sleep_test_options, account_options, report_options, vmq_machine_options,
                 dry_run_option},
     .timeout = "the whole test (default 5m for the boot, and 2m for each step)",
     .exits = VMQ_EXITS_TEST,
     .view = VMQ_VIEW_TIMELINE,
     .action = VMQ_ACTION_SLEEP,
     .is_test = true},
    {.name = "power-test",
     .summary = "test what a power cut or a failing disk leaves of files or a system",
     .run = vmq_cmd_power_test,
     .operands = {OPERAND("IMAGE", IMAGE, .optional = true)},
     .options = {vmq_power_test_options, account_options, report_options, vmq_machine_options,
                 dry_run_option},
     .timeout = "the whole test (default 10m for --setup and for --workload)",
     .exits = VMQ_EXITS_TEST,
     .view = VMQ_VIEW_TIMELINE,
     .is_test = true},
    {.name = "test",
     .summary = "run scenario files",
     .builtin = VMQ_BUILTIN_SCENARIOS,
     .operands = {OPERAND("FILE|DIR", INPUT, .repeats = true)},
     .options = {test_options, report_options},
     .timeout = "each scenario (default 10m)",
     .exits = VMQ_EXITS_TEST,
     .view = VMQ_VIEW_SUITE,
     .is_test = true,
     .not_in_scenarios = true},

    {.section = "Images and the host",
     .name = "image build",
     .summary = "build an image from packages, files and commands",
     .run = vmq_cmd_image_build,
     .operands = {OPERAND("NAME", STORED_IMAGE, .may_be_declared = true)},
     .options = {vmq_image_build_options,
                 OPTIONS({"force", VMQ_VALUE_FLAG, .help = "build even if the inputs have not changed"})},
     .timeout = "the guest's part of the build (default none)",
     .view = VMQ_VIEW_IMAGE_MADE},
    {.name = "image import",
     .summary = "make an image of a disk, a container image or a root file system",
     .run = vmq_cmd_image_import,
     .operands = {IMAGE_NAME, OPERAND("FILE", INPUT)},
     .options = {vmq_image_import_options,
                 OPTIONS({"force", VMQ_VALUE_FLAG, .help = "even if nothing has changed"})},
     .view = VMQ_VIEW_IMAGE_MADE},
    {.name = "image install",
     .summary = "boot an installer's --iso on a blank disk, to make an image",
     .run = vmq_cmd_image_install,
     .operands = {IMAGE_NAME},
     .options = {vmq_image_install_options, vmq_answer_options, vmq_machine_options, dry_run_option},
     .timeout = "an unattended install (default 4h)",
     .view = VMQ_VIEW_INSTALL},
    {.name = "image seal",
     .summary = "make an image of a machine that has shut down cleanly",
     .run = vmq_cmd_image_seal,
     .operands = {OPERAND("MACHINE", MACHINE), IMAGE_NAME},
     .options = {OPTIONS({"no-agent", VMQ_VALUE_FLAG, .help = "its system has no vmq agent"})},
     .timeout = "the boot that clears its identity (default 5m)",
     .view = VMQ_VIEW_IMAGE_MADE},
    {.name = "image export",
     .summary = "write an image's manifest and files into a directory",
     .run = vmq_cmd_image_export,
     .operands = {IMAGE_NAME, OPERAND("DIR", OUTPUT, .is_directory = true)},
     .view = VMQ_VIEW_IMAGE_EXPORTED},
    {.name = "image fetch",
     .summary = "get an exported image or a disk from a URL or a path, or docker://REF",
     .run = vmq_cmd_image_fetch,
     .operands = {IMAGE_NAME, OPERAND("URL", URL)},
     .options = {vmq_checksum_options, vmq_image_import_options,
                 OPTIONS({"force", VMQ_VALUE_FLAG, .help = "even if nothing has changed"})},
     .timeout = "the download (default none)",
     .view = VMQ_VIEW_IMAGE_MADE},
    {.name = "image list",
     .summary = "list the images",
     .run = vmq_cmd_image_list,
     .view = VMQ_VIEW_IMAGES,
     .is_read_only = true},
    {.name = "image verify",
     .summary = "check every byte of an image against its digest",
     .run = vmq_cmd_image_verify,
     .operands = {IMAGE_NAME},
     .view = VMQ_VIEW_IMAGE_VERIFIED,
     .is_read_only = true},
    {.name = "image rm",
     .summary = "remove an image that no machine needs",
     .run = vmq_cmd_image_rm,
     .operands = {IMAGE_NAME},
     .options = {OPTIONS({"force", VMQ_VALUE_FLAG, .help = "if a machine needs it, remove only the name"})},
     .view = VMQ_VIEW_COLLECTED},
    {.name = "gc",
     .summary = "remove what no image name or machine needs",
     .run = vmq_cmd_gc,
     .options = {OPTIONS({"all", VMQ_VALUE_FLAG, .help = "also remove every warm state"})},
     .view = VMQ_VIEW_COLLECTED},
    {.name = "iso",
     .summary = "write a transfer ISO, with DIR's contents as its root",
     .run = vmq_cmd_iso,
     .operands = {OPERAND("DIR", INPUT, .optional = true, .is_directory = true)},
     .options = {vmq_iso_options, exclude_option, vmq_answer_options},
     .view = VMQ_VIEW_ISO},
    {.name = "doctor",
     .summary = "check this host, and whether a guest can sleep",
     .run = vmq_cmd_doctor,
     .operands = {OPERAND("IMAGE", IMAGE, .optional = true)},
     .options = {vmq_machine_options},
     .timeout = "each step in the guest (default 2m)",
     .view = VMQ_VIEW_CHECKS,
     .finds_problems = true},
    {.name = "mcp",
     .summary = "serve the commands as MCP tools, on standard input and output",
     .builtin = VMQ_BUILTIN_MCP,
     .options = {mcp_options},
     .not_in_scenarios = true,
     .not_in_mcp = true},
    {.name = "help",
     .summary = "print the help of vmq or of one command",
     .builtin = VMQ_BUILTIN_HELP,
     .operands = {OPERAND("COMMAND", COMMAND, .optional = true, .repeats = true)},
     .not_in_mcp = true},
    {.name = "version",
     .summary = "print vmq's version",
     .builtin = VMQ_BUILTIN_VERSION,
     .view = VMQ_VIEW_VERSION,
     .not_in_mcp = true},
    {0},
};

gboolean vmq_verb_is_family(const char *word)
{
    g_autofree char *family = g_strconcat(word, " ", NULL);
    for (const VmqVerb *verb = vmq_verbs; verb->name; verb++)
        if (g_str_has_prefix(verb->name, family))
            return TRUE;
    return FALSE;
}

const VmqVerb *vmq_verb_find(const char *const *words, GError **error)
{
    g_return_val_if_fail(words && words[0], NULL);
    g_autofree char *family = g_strconcat(words[0], " ", NULL);
    g_autofree char *pair = g_strconcat(family, words[1], NULL);
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_autoptr(GStrvBuilder) members = g_strv_builder_new();
    for (const VmqVerb *verb = vmq_verbs; verb->name; verb++) {
        if (strcmp(verb->name, strchr(verb->name, ' ') ? pair : words[0]) == 0)
            return verb;
        g_autofree char *first = g_strndup(verb->name, strcspn(verb->name, " "));
        g_strv_builder_add(all, first);
        if (g_str_has_prefix(verb->name, family))
            g_strv_builder_add(members, verb->name + strlen(family));
    }
    g_auto(GStrv) firsts = g_strv_builder_end(all);
    g_auto(GStrv) seconds = g_strv_builder_end(members);
    if (!seconds[0]) {
        vmq_fail(error, VMQ_ERROR_UNKNOWN_COMMAND, "unknown command '%s'", words[0]);
        vmq_error_hint(error, "'vmq --help' lists the commands");
        vmq_error_suggest(error, "", words[0], (const char *const *)firsts);
        return NULL;
    }
    g_autofree char *list = g_strjoinv(", ", seconds);
    vmq_fail(error, VMQ_ERROR_UNKNOWN_COMMAND, "'vmq %s' needs one of: %s", words[0], list);
    if (words[1])
        vmq_error_suggest(error, family, words[1], (const char *const *)seconds);
    return NULL;
}
