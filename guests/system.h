/* A guest's operating system: the conventions that its profile states, and the abilities of its family, which
 * are in data/systems/. Code asks for an ability, and never for a family's name. */
#pragma once

#include "src/base/settings.h"

/* Conventions that vmq itself gives an image. */
#define VMQ_OS_SSHD "sshd"
#define VMQ_OS_SEED "seed"
/* And those of an image that was a container's. The lists are words as vmq_system_quote joins them. */
#define VMQ_OS_TOOLS "tools-dir"
#define VMQ_OS_ENV "environment"
#define VMQ_OS_USER "user"
#define VMQ_OS_ENTRY "entry-point"
#define VMQ_OS_ENTRY_DIR "entry-dir"

typedef enum {
    VMQ_SHELL_POSIX,
    VMQ_SHELL_CMD,
} VmqShellSyntax;

/* When a machine's identity is cleared before its disk becomes an image. */
typedef enum {
    VMQ_CLEAR_NEVER,
    VMQ_CLEAR_IN_BUILDS, /* the guest is running anyway */
    VMQ_CLEAR_ALWAYS,    /* `image seal` boots it to do so */
} VmqClearIdentity;

typedef enum {
    VMQ_DESKTOP_NONE,
    VMQ_DESKTOP_X11,     /* or Wayland: found among the guest's processes, and it needs a screen */
    VMQ_DESKTOP_WINDOWS, /* found by the agent */
} VmqDesktopKind;

/* These are settings, as in settings.h. What a family's file leaves out is zero. */
typedef struct {
    VmqGiven given;
    VmqShellSyntax shell_syntax;
    VmqClearIdentity clear_identity;
    VmqDesktopKind desktop;
    gboolean terminals;     /* a command can have a pseudo-terminal */
    gboolean owners;        /* copied files can be given to a user */
    gboolean links;         /* symbolic links can be copied */
    gboolean flushes_files; /* copied files are on the disk without a `sync` */
    gboolean utf_16;        /* its programs may write text files in UTF-16 */
    gboolean shares;        /* it may have a driver for 9p */
    gboolean cloud_init;    /* it may run cloud-init, and vmq can follow that */
    gboolean lan_setup;     /* the agent can give it an address on a LAN, and the members' names */
    gboolean laptop;        /* it has drivers for the devices of --laptop */
    gboolean host_programs; /* it runs Linux's programs, with a loader of their own */
    gboolean power_test;
    gboolean page_holders; /* it tells who holds each page of its RAM */
    gboolean settles;      /* it can be brought to rest for a warm state, and its clones answer at once */
    gboolean tools_cd;     /* it is installed with answers, and gets its agent, from the tools CD */
    gboolean powercfg;     /* powercfg tells which sleep states it offers */

    /* It keeps time as Linux does: it counts its sleeps, in its uptime too; it keeps the hardware clock in
     * UTC; and it would take kvm-clock instead, if it saw that. */
    gboolean counts_sleep;
    char *clock_command;       /* prints the seconds since 1970; with counts_sleep, as guest-clocks.c says */
    char *spent_alarm_command; /* switches an alarm off whose time has passed; may be NULL */

    /* For a system that has a service for sleep, as its awake-command shows. Each may be NULL. */
    char *inhibitor_command;   /* prints what programs are blocking, such as "sleep:handle-lid-switch" */
    char *ask_suspend_command; /* these two sleep only if no program blocks that */
    char *ask_hibernate_command;

    /* For disk=full; both or neither. src/session/controls/fill.c says what the script does. */
    char *fill_script;  /* a file in data/ */
    char *fill_command; /* runs the script that is in the variable VMQ_SCRIPT */

    /* With `laptop`: each of these exists once the guest has a driver for that device. */
    char *lid_path;
    char *ac_path;
    char *battery_path;
} VmqAbilities;

/* It owns its texts. One that is absent or empty in the profile is NULL. */
typedef struct {
    char *release;
    char *shell;
    char *login_command;
    char *work_dir;
    char *suspend_command;
    char *hibernate_command;
    char *poweroff_command;
    char *booted_command;
    char *awake_command;
    char *tools_dir;     /* where vmq keeps its own programs, with the shell `ash`, apart from the system's */
    GStrv env;           /* K=V for the user's commands */
    char *user;          /* whom they run as, unless --user says otherwise */
    GStrv entry;         /* what `vmq run` runs if it is given no command */
    char *entry_dir;     /* and where */
    gboolean has_sshd;   /* one that takes its keys from the agent */
    gboolean needs_seed; /* vmq did not make its disk, so it may get its agent from a cloud-init seed */
    VmqAbilities can;
} VmqSystem;

/* Fills @system from @os, the conventions as a profile, an image or a machine stores them. */
void vmq_system_init(VmqSystem *system, JsonObject *os);
void vmq_system_clear(VmqSystem *system);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(VmqSystem, vmq_system_clear)

/* @words as one convention, quoted as for a POSIX shell. The caller frees it. */
char *vmq_system_quote(const char *const *words);

/* Fails with VMQ_ERROR_BAD_MANIFEST if one of the lists among @os is not such a text. */
gboolean vmq_system_check_lists(JsonObject *os, GError **error);
