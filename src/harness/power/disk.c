/* Makes, mounts and unmounts the file system, by shell scripts in the guest. */
#include "src/harness/power/disk.h"

#include "src/imaging/first-use.h"
#include "src/session/job.h"

#include <string.h>

#define STATUS_NO_DRIVER 100
#define STATUS_NO_PROGRAM 127

/* Each script gets its values as arguments, so that they stay text. */
#define FIND_DISKS \
    "VMQ_DISKS=; for vmq_dir in /sys/block/vd*; do read -r vmq_serial <$vmq_dir/serial; " \
    "case $vmq_serial in vmq-data*) VMQ_DISKS=\"${VMQ_DISKS:+$VMQ_DISKS }/dev/${vmq_dir##*/}\";; esac; " \
    "done; " \
    "[ \"$VMQ_DISKS\" ] || { echo 'the guest does not see the disk vmq-data' >&2; exit 1; }; export " \
    "VMQ_DISKS; "
#define FIRST_DISK "\"${VMQ_DISKS%% *}\""
#define MAKE_DIR "[ -d " VMQ_POWER_DIR " ] || mkdir " VMQ_POWER_DIR "; "
#define FORMAT FIND_DISKS "\"$@\" " FIRST_DISK
#define MOUNT \
    MAKE_DIR FIND_DISKS "mount -t \"$1\" -o \"$2\" " FIRST_DISK " " VMQ_POWER_DIR " && exit; " \
                        "grep -qw \"$1\" /proc/filesystems || exit " G_STRINGIFY( \
                            STATUS_NO_DRIVER) "; dmesg | tail -n 8 >&2; exit 1"
#define CLOSE VMQ_POWER_PROGRAM " close"
#define UNMOUNT \
    CLOSE " && exit; for try in 1 2 3 4 5; do for process in /proc/[0-9]*; do " \
          "ls -l $process/cwd $process/fd $process/map_files 2>/dev/null | grep -qE ' -> " VMQ_POWER_DIR \
          "(/|$)' && " \
          "kill -9 ${process#/proc/}; done; " CLOSE " && exit; done; exit 1"
/* udev would open each new device, and assemble arrays and activate volumes, at a time of its own choosing.
 * The tools then make their own nodes, once they are told. */
#define STOP_UDEV \
    "[ ! -S /run/udev/control ] || { systemctl stop systemd-udevd-control.socket " \
    "systemd-udevd-kernel.socket " \
    "systemd-udevd.service || udevadm control --exit; rm -f /run/udev/control; }; "
#define NO_UDEV "export MDADM_NO_UDEV=1 DM_DISABLE_UDEV=1; "
/* A new array is not redundant until md has synced it. */
#define AWAIT_ARRAYS \
    "for md in /sys/block/md*/md; do [ -e $md/sync_action ] || continue; echo 10000000 " \
    ">$md/sync_speed_min; " \
    "echo 10000000 >$md/sync_speed_max; " \
    "while grep -qE 'resync|recover|reshape' $md/sync_action && ! grep -q read $md/array_state; " \
    "do sleep 0.2; done; done"
/* By the clock, md marks an array clean and clears its bitmap, each with a flush; and it resyncs in the
 * background. */
#define HOLD_ARRAYS \
    "for md in /sys/block/md*/md; do [ -e $md/sync_action ] || continue; echo 0 >$md/safe_mode_delay; " \
    "echo 86400 >$md/bitmap/time_base; grep -q idle $md/sync_action || echo frozen >$md/sync_action; done; "
/* It is for the file systems at and below $1. */
#define HOLD_TIMERS \
    HOLD_ARRAYS \
    "while read -r _ dir type options _; do case $dir/:$type:$options in " \
    "\"$1\"*:ext[34]:rw*) mount -o remount,noinit_itable,commit=86400 \"$dir\";; " \
    "\"$1\"*:btrfs:rw*) mount -o remount,commit=86400 \"$dir\";; esac; done </proc/mounts; sync"

/* The options keep a new file system from doing work in the background, or in proportion to its size. */
static const struct {
    const char *name;
    const char *package;
    const char *mkfs;
    const char *mount_options;
    const char *no_timer; /* the option that keeps it from committing by the clock, or NULL */
} file_systems[] = {
    [VMQ_FILE_SYSTEM_EXT4] =
        {"ext4", "e2fsprogs",
         "mkfs.ext4 -q -b 4096 -I 256 -E nodiscard,lazy_itable_init=1,lazy_journal_init=1", "noinit_itable",
         "commit=86400"},
    [VMQ_FILE_SYSTEM_XFS] = {"xfs", "xfsprogs", "mkfs.xfs -q -K", "rw", NULL},
    [VMQ_FILE_SYSTEM_BTRFS] = {"btrfs", "btrfs-progs", "mkfs.btrfs -q -K", "rw", "commit=86400"},
    [VMQ_FILE_SYSTEM_VFAT] = {"vfat", "dosfstools", "mkfs.vfat", "umask=0", NULL},
    [VMQ_FILE_SYSTEM_F2FS] = {"f2fs", "f2fs-tools", "mkfs.f2fs -q -t 0", "background_gc=off,nodiscard", NULL},
    [VMQ_FILE_SYSTEM_EXFAT] = {"exfat", "exfatprogs", "mkfs.exfat", "umask=0", NULL},
};

const char *vmq_power_fs_name(const VmqPowerPlan *plan)
{
    if (plan->root || (plan->mkfs && !VMQ_IS_GIVEN(plan, fs)))
        return NULL;
    return file_systems[plan->fs].name;
}

gboolean vmq_power_has_own_storage(const VmqPowerPlan *plan)
{
    return plan->mkfs || plan->mount;
}

gboolean vmq_power_has_stable_inodes(const VmqPowerPlan *plan)
{
    const char *name = vmq_power_fs_name(plan);
    return !plan->root && !strstr(name ? name : plan->mkfs, "fat");
}

VmqTestDisk vmq_power_test_disk(const VmqPowerPlan *plan, gboolean recorded)
{
    if (plan->root)
        return (VmqTestDisk){.are_own = TRUE, .recorded = recorded};
    return (VmqTestDisk){
        .size = plan->size, .more = plan->disks - 1, .fs = file_systems[plan->fs].name, .recorded = recorded};
}

GStrv vmq_power_shell(const VmqPowerPlan *plan, const VmqGuest *guest, const char *line)
{
    g_autofree char *whole =
        g_strconcat(vmq_power_has_own_storage(plan) ? FIND_DISKS NO_UDEV : "", line, NULL);
    return vmq_config_shell(guest->machine->config, whole);
}

/* What cryptsetup, LVM, mdadm and mount say of a driver that the kernel lacks. */
static gboolean tells_of_missing_module(const GString *tail)
{
    return g_regex_match_simple("dm_mod|[Mm]odule \\S+ not found|not detected in your kernel|"
                                "unknown filesystem type|failed: No such device$",
                                tail->str, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

/* Runs the line of --mkfs or --mount as root. If that fails, so does this, with @code. */
static gboolean run_users_line(VmqGuest *guest, const VmqPowerPlan *plan, const char *option,
                               const char *line, VmqErrorCode code, gint64 deadline, GError **error)
{
    g_auto(GStrv) argv = vmq_power_shell(plan, guest, line);
    g_autoptr(GString) tail = g_string_new(NULL);
    const VmqJobSpec spec = {
        .command = {.argv = (const char *const *)argv, .env = (const char *const *)plan->env},
        .output = vmq_job_keep_tail,
        .data = tail};
    int status = 0;
    if (!vmq_job_run(guest, &spec, deadline, &status, error))
        g_prefix_error(error, "%s: ", option);
    else if (status != 0)
        vmq_fail(error, code, "%s exited with status %d", option, status);
    else
        return TRUE;
    vmq_job_add_tail(error, tail);
    if (tells_of_missing_module(tail))
        vmq_error_hint(error, "the kernel seems to lack a module; debian has those of the device mapper, md "
                              "and most file systems: 'vmq image build NAME --from debian --package ...'");
    return FALSE;
}

/* TRUE if the script ran, whatever its @status. */
static gboolean run_script(VmqGuest *guest, const char *script, const char *const *arguments, GString *tail,
                           gint64 deadline, int *status, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "/bin/sh", "-c", script, "sh", NULL);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    const VmqJobSpec spec = {.command = {.argv = (const char *const *)argv, .cwd = "/"},
                             .output = vmq_job_keep_tail,
                             .data = tail,
                             .is_own_script = TRUE};
    return vmq_job_run(guest, &spec, deadline, status, error);
}

static gboolean make_file_system(VmqGuest *guest, const VmqPowerPlan *plan, gint64 deadline, GError **error)
{
    const VmqFileSystem fs = plan->fs;
    g_auto(GStrv) mkfs = g_strsplit(file_systems[fs].mkfs, " ", -1);
    g_autoptr(GString) tail = g_string_new(NULL);
    int status = 0;
    if (!run_script(guest, FORMAT, (const char *const *)mkfs, tail, deadline, &status, error))
        return FALSE;
    if (status == STATUS_NO_PROGRAM) {
        const char *image = guest->machine->config->image;
        vmq_fail(error, VMQ_ERROR_PROGRAM_NOT_FOUND, "the image '%s' has no %s, which is in the package %s",
                 image, mkfs[0], file_systems[fs].package);
        if (vmq_guest_system(guest)->tools_dir)
            return vmq_error_hint(error, "install it in the container's image, and import that again");
        return vmq_error_hint(
            error, "give --package %s, or keep it with 'vmq image build NAME --from %s --package %s'",
            file_systems[fs].package, g_str_equal(image, "tiny") ? VMQ_DEFAULT_IMAGE : image,
            file_systems[fs].package);
    }
    if (status == 0)
        return TRUE;
    vmq_fail(error, VMQ_ERROR_PROGRAM_FAILED, "%s exited with status %d in the guest", mkfs[0], status);
    return vmq_job_add_tail(error, tail);
}

gboolean vmq_power_make_way(VmqGuest *guest, const VmqPowerPlan *plan, gint64 deadline, GError **error)
{
    return !vmq_power_has_own_storage(plan) ||
           vmq_job_run_quietly(guest, STOP_UDEV MAKE_DIR, deadline, error);
}

gboolean vmq_power_format(VmqGuest *guest, const VmqPowerPlan *plan, gint64 deadline, GError **error)
{
    if (!vmq_power_make_way(guest, plan, deadline, error))
        return FALSE;
    if (!plan->mkfs)
        return make_file_system(guest, plan, deadline, error);
    if (!run_users_line(guest, plan, "--mkfs", plan->mkfs, VMQ_ERROR_COMMAND_FAILED, deadline, error))
        return FALSE;
    if (!vmq_job_run_quietly(guest, AWAIT_ARRAYS, deadline, error))
        return FALSE;
    return vmq_power_unmount(guest, deadline, error);
}

/* With no udev, nothing else tells btrfs of its other devices. */
char *vmq_power_mount_line(const VmqPowerPlan *plan)
{
    const char *fs = vmq_power_fs_name(plan);
    if (plan->mount || (fs && plan->disks == 1))
        return g_strdup(plan->mount);
    g_autofree char *options =
        fs ? vmq_power_mount_options(plan, FALSE) : g_strjoin(",", "noatime", plan->mount_options, NULL);
    g_autofree char *quoted = g_shell_quote(options);
    return g_strconcat(plan->disks > 1 ? "btrfs device scan $VMQ_DISKS >/dev/null 2>&1; " : "", "mount -t ",
                       fs ? fs : "auto", " -o ", quoted, " " FIRST_DISK " " VMQ_POWER_DIR, NULL);
}

/* With access times, a workload that only reads would seem to have written. */
char *vmq_power_mount_options(const VmqPowerPlan *plan, gboolean holds_timers)
{
    GString *options = g_string_new("noatime,");
    g_string_append(options, file_systems[plan->fs].mount_options);
    if (holds_timers && file_systems[plan->fs].no_timer)
        g_string_append_printf(options, ",%s", file_systems[plan->fs].no_timer);
    if (plan->mount_options && *plan->mount_options)
        g_string_append_printf(options, ",%s", plan->mount_options);
    return g_string_free(options, FALSE);
}

static gboolean mount_plainly(VmqGuest *guest, const VmqPowerPlan *plan, gboolean holds_timers,
                              gint64 deadline, GError **error)
{
    const VmqFileSystem fs = plan->fs;
    g_autofree char *all = vmq_power_mount_options(plan, holds_timers);
    g_autoptr(GString) tail = g_string_new(NULL);
    int status = 0;
    if (!run_script(guest, MOUNT, (const char *const[]){file_systems[fs].name, all, NULL}, tail, deadline,
                    &status, error))
        return FALSE;
    if (status == STATUS_NO_DRIVER) {
        vmq_fail(error, VMQ_ERROR_MOUNT_FAILED, "the image '%s' lacks the kernel module %s",
                 guest->machine->config->image, file_systems[fs].name);
        return vmq_error_hint(error, "debian has it: 'vmq image build NAME --from debian --package %s'",
                              file_systems[fs].package);
    }
    if (status == 0)
        return TRUE;
    vmq_fail(error, VMQ_ERROR_MOUNT_FAILED, "the disk did not mount as %s", file_systems[fs].name);
    return vmq_job_add_tail(error, tail);
}

gboolean vmq_power_hold_timers(VmqGuest *guest, const VmqPowerPlan *plan, gint64 deadline, GError **error)
{
    g_autoptr(GString) tail = g_string_new(NULL);
    int status = 0;
    return run_script(guest, HOLD_TIMERS, (const char *const[]){plan->root ? "/" : VMQ_POWER_DIR "/", NULL},
                      tail, deadline, &status, error);
}

static gboolean check_mounted(VmqGuest *guest, gint64 deadline, GError **error)
{
    g_autoptr(GString) tail = g_string_new(NULL);
    int status = 0;
    if (!run_script(guest, "grep -q ' " VMQ_POWER_DIR " ' /proc/mounts", (const char *const[]){NULL}, tail,
                    deadline, &status, error))
        return FALSE;
    if (status != 0)
        return vmq_fail(error, VMQ_ERROR_MOUNT_FAILED, "--mount has mounted nothing at " VMQ_POWER_DIR);
    return TRUE;
}

gboolean vmq_power_mount(VmqGuest *guest, const VmqPowerPlan *plan, gboolean holds_timers, gint64 deadline,
                         GError **error)
{
    g_autofree char *line = vmq_power_mount_line(plan);
    if (!line)
        return mount_plainly(guest, plan, holds_timers, deadline, error);
    if (!vmq_job_run_quietly(guest, STOP_UDEV MAKE_DIR VMQ_POWER_PROGRAM " rescan", deadline, error))
        return FALSE;
    if (!run_users_line(guest, plan,
                        plan->mount ? "--mount" : "with no --mount, the mount of the first device", line,
                        VMQ_ERROR_MOUNT_FAILED, deadline, error))
        return FALSE;
    if (!check_mounted(guest, deadline, error))
        return FALSE;
    return !holds_timers || vmq_power_hold_timers(guest, plan, deadline, error);
}

/* vfat has no owners, so there chown fails. */
gboolean vmq_power_hand_over(VmqGuest *guest, const char *user, gint64 deadline, GError **error)
{
    g_autofree char *owner = g_shell_quote(user);
    g_autofree char *line =
        g_strdup_printf("chown -- %s " VMQ_POWER_DIR " 2>/dev/null; chmod 777 " VMQ_POWER_DIR, owner);
    return vmq_job_run_quietly(guest, line, deadline, error);
}

gboolean vmq_power_unmount(VmqGuest *guest, gint64 deadline, GError **error)
{
    g_autoptr(GString) tail = g_string_new(NULL);
    int status = 0;
    if (!run_script(guest, UNMOUNT, (const char *const[]){NULL}, tail, deadline, &status, error))
        return FALSE;
    if (status == 0)
        return TRUE;
    vmq_fail(error, VMQ_ERROR_GUEST_IO, VMQ_POWER_DIR " could not be unmounted");
    return vmq_job_add_tail(error, tail);
}
