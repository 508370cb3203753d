/* A machine's conditions, which `vmq set` changes: its lid, power supply, battery, link, LAN and disks.
 * Those that were ever set are in a record in its directory, which every start of QEMU goes by. */
#pragma once

#include "src/machine/machine.h"

typedef enum {
    VMQ_LID_OPEN,
    VMQ_LID_CLOSED,
} VmqLid;

typedef enum {
    VMQ_AC_ON,
    VMQ_AC_OFF,
} VmqAc;

typedef enum {
    VMQ_LINK_UP,
    VMQ_LINK_DOWN,
} VmqLinkState;

typedef enum {
    VMQ_DISK_STATE_OK,
    VMQ_DISK_STATE_WRITE_ERROR,
    VMQ_DISK_STATE_READ_ERROR,
    VMQ_DISK_STATE_FULL,
} VmqDiskState;

/* A disk's index here is 0 for the root, and N for the Nth --disk. */
#define VMQ_CONDITION_DISKS (1 + VMQ_CONFIG_MAX_DISKS)
#define VMQ_BATTERY_FULL 100
#define VMQ_LAN_NONE "none"

/* Settings, in the sense of settings.h. In a change, what is not set stays as it is. */
typedef struct {
    VmqGiven given;
    VmqLid lid;
    VmqAc ac;
    guint battery; /* percent; see vmq_conditions_battery */
    VmqLinkState link;
    char *lan; /* a name, or VMQ_LAN_NONE; see vmq_conditions_lan */
    VmqDiskState disks[VMQ_CONDITION_DISKS];

    /* No key sets this. A disk's file systems may hold the files with which vmq fills them. */
    gboolean filled[VMQ_CONDITION_DISKS];
} VmqConditions;

/* The keys of the later disks have no help, and are left out of lists. */
extern const VmqOption vmq_condition_keys[];

void vmq_conditions_clear(VmqConditions *conditions);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(VmqConditions, vmq_conditions_clear)

/* Adds the KEY=VALUE @words to @change. VMQ_ERROR_USAGE for a word of another shape, an unknown key or one
 * that is there twice, and VMQ_ERROR_BAD_VALUE for a value that its key cannot have. */
gboolean vmq_conditions_parse(VmqConditions *change, const char *const *words, GError **error);

gboolean vmq_conditions_need_laptop(const VmqConditions *change);

/* VMQ_ERROR_UNSUPPORTED unless a machine of @config has what @change needs. */
gboolean vmq_conditions_check(const VmqConditions *change, const VmqMachineConfig *config, GError **error);

/* VMQ_ERROR_UNSUPPORTED, which names the @device, unless @config has --laptop. */
gboolean vmq_config_check_is_laptop(const VmqMachineConfig *config, const char *device, GError **error);

/* The charge, which is full until it is set. */
guint vmq_conditions_battery(const VmqConditions *conditions);

/* The LAN that a machine of @config is on, borrowed; NULL for none. */
const char *vmq_conditions_lan(const VmqConditions *conditions, const VmqMachineConfig *config);

/* The key of the disk at @index, and the word for a @state; both static. */
const char *vmq_conditions_disk_key(guint index);
const char *vmq_disk_state_word(VmqDiskState state);

/* The name of the disk at @index in QEMU, as in disks.h. The caller frees it. */
char *vmq_conditions_disk_node(guint index);

gboolean vmq_conditions_have_disks(const VmqConditions *change);

/* What the virtual disk at @index does. One that is full of vmq's files works as ever. */
VmqDiskState vmq_conditions_device_state(const VmqConditions *conditions, guint index);

/* The disks that are not ok, such as "disk=full disk3=read-error", or NULL. The caller frees it. */
char *vmq_conditions_list_disk_faults(const VmqMachine *machine);

/* Adds that list to @error, as evidence. Returns FALSE. */
gboolean vmq_conditions_add_disk_faults(const VmqMachine *machine, GError **error);

/* The record in @dir, a machine's or a snapshot's. Where there is none, nothing is set. */
gboolean vmq_conditions_load(VmqConditions *conditions, const char *dir, GError **error);
gboolean vmq_conditions_save(const VmqConditions *conditions, const char *dir, GError **error);

/* Sets "lid", "ac", "battery", "link" and "disk" in the machine's @entry of `status`, with null for what it
 * lacks; the key of each extra disk; and "filled", a list of keys. */
void vmq_conditions_describe(const VmqMachine *machine, JsonObject *entry);
