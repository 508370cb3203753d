/* What a new machine is asked to be, and the checks of that which need no machine. */
#pragma once

#include "src/base/error.h"
#include "src/machine/machine.h"

/* The disks under a power test. */
typedef struct {
    guint64 size; /* of each that it adds; 0 for none */
    guint more;   /* how many it adds beyond the first */
    const char *fs;
    gboolean are_own; /* they are the machine's own */
    gboolean recorded;
} VmqTestDisk;

/* It borrows all that it points to. */
typedef struct {
    const char *name;
    const char *image; /* NULL: the default, or none if the options boot something else with no agent */
    const VmqMachineOptions *options;
    VmqLifetime lifetime;
    const VmqHardware *hardware; /* over the profile's; may be NULL */
    VmqTestDisk test_disk;
    /* Writes the new disks before the first start, of a machine that boots cold. May be NULL. */
    gboolean (*write_disks)(const VmqMachine *machine, gconstpointer data, GError **error);
    gconstpointer write_data;
    const char *user;        /* who will run commands in it; NULL for root */
    const char *declared_by; /* the path of a vmq.conf, or NULL */
    gboolean is_not_awaited; /* the command returns before the guest is ready */
    gboolean sleeps;         /* it is refused if its board cannot */
    gboolean runs_commands;  /* it is refused if its image or profile has no agent */
} VmqMachineRequest;

/* Whether all that --put names can be copied, and all that --share names be mounted. */
gboolean vmq_machine_request_check_puts(const VmqMachineOptions *options, GError **error);

/* The checked configuration that @request asks for. @image may be NULL. The caller frees it. */
VmqMachineConfig *vmq_machine_request_configure(const VmqContext *context, const VmqMachineRequest *request,
                                                const VmqImage *image, GError **error);

/* Notes in @config, that of a new machine, what the files among its packages hold. */
gboolean vmq_machine_request_note_packages(const VmqContext *context, VmqMachineConfig *config,
                                           GError **error);

/* VMQ_ERROR_OPTIONS_DIFFER unless a machine of @config has the image and options that @request asks for. A
 * package's file counts by its content too. */
gboolean vmq_machine_request_check_same(const VmqContext *context, const VmqMachineRequest *request,
                                        const VmqMachineConfig *config, GError **error);
