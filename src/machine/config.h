/* What a machine is: its options, hardware, conventions and identity, fixed when it is made. */
#pragma once

#include "guests/hardware.h"
#include "guests/machine-options.h"
#include "guests/system.h"
#include "guests/transport.h"
#include "images/store.h"

#define VMQ_CONFIG_MAX_DISKS 16
#define VMQ_CONFIG_MAX_TEST_DISKS 8
#define VMQ_CONFIG_MAX_SHARES 8

/* What vmq itself adds to a machine, and no option or profile can. These are settings, as in settings.h. */
typedef struct {
    VmqGiven given;
    char *image_kernel_args; /* the command line of the image's own kernel; NULL if it has none */

    /* With an image, and --kernel or --initrd: the cache's entries, whose keys stand for their contents. */
    char *kernel_key;
    char *modules_key;        /* NULL without --modules */
    gboolean has_made_initrd; /* it boots an initramfs that vmq made from the image's */

    char *package_sums; /* the checksums of the files among its packages; NULL if there are none */

    gboolean hides_kvm_clock; /* under KVM too, Linux then reads the hardware clock after a sleep */

    /* The disks under a power test. */
    guint64 test_disk_size; /* of those that it adds; 0 if there are none */
    guint more_test_disks;  /* beyond the first */
    gboolean tests_own_disks;
    char *test_fs;
    gboolean test_disk_recorded;

    /* A warm state's template has its clones' devices, with nothing in them. */
    guint empty_cd_drives;
    gboolean unplugged_lan_card;
} VmqAddedHardware;

typedef struct {
    char *name;
    char *image;  /* the name that the image had; NULL for a machine with no image */
    char *digest; /* the image itself */
    char *arch;
    char *machine_type; /* versioned, like "pc-i440fx-7.2"; NULL until the machine is made */
    char *mac;
    char *machine_id;
    char *declared_by;         /* the vmq.conf that it was made from, or NULL */
    VmqMachineOptions options; /* all levels merged */
    VmqHardware hardware;
    VmqAddedHardware added;
    gboolean has_swap; /* vmq provides a disk to hibernate to, as it does for an image with its own kernel */
    VmqSystem system;
    JsonObject *os; /* @system as records and images store it */
} VmqMachineConfig;

/* Sets in @options, which must be empty, a value for each option that has a default. */
void vmq_config_apply_defaults(VmqMachineOptions *options);

/* VMQ_ERROR_OPTIONS_DIFFER unless @config already has all that @given asks for. */
gboolean vmq_config_check_same(const VmqMachineConfig *config, const VmqMachineOptions *given,
                               GError **error);

/* The caller frees the result. Fails as vmq_record_load does. */
VmqMachineConfig *vmq_config_load(const char *path, GError **error);
gboolean vmq_config_save(const VmqMachineConfig *config, const char *path, GError **error);

/* VMQ_ERROR_UNSUPPORTED on a board where QEMU could not show a sleep. */
gboolean vmq_config_check_can_sleep(const VmqMachineConfig *config, GError **error);

/* Whether it boots the initramfs in its own directory. */
gboolean vmq_config_has_own_initrd(const VmqMachineConfig *config);
gboolean vmq_config_has_agent(const VmqMachineConfig *config);
/* The account to log in to, if ssh stands in for the agent; or else NULL. */
const char *vmq_config_ssh_user(const VmqMachineConfig *config);
const VmqTransportAbilities *vmq_config_transport(const VmqMachineConfig *config);
guint64 vmq_config_memory(const VmqMachineConfig *config);

/* The argv that runs @command with the guest's shell; with a NULL @command, the shell alone. The caller frees
 * it. */
GStrv vmq_config_shell(const VmqMachineConfig *config, const char *command);

typedef struct {
    const char *path; /* the configuration's; empty for a device that serves nothing */
    gboolean writable;
    char tag[24]; /* by which the guest knows it */
} VmqShare;

/* An array of VmqShare that frees them. */
GPtrArray *vmq_config_shares(const VmqMachineConfig *config);

/* VMQ_ERROR_UNSUPPORTED if @options have a share, since none survives @what. */
gboolean vmq_config_check_no_share(const VmqMachineOptions *options, const char *what, GError **error);

/* The caller frees the copy. */
VmqMachineConfig *vmq_config_copy(const VmqMachineConfig *config);
void vmq_config_free(VmqMachineConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqMachineConfig, vmq_config_free)
