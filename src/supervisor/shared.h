/* The state that the parts of the supervisor share. It declares no function: each part has its own header. */
#pragma once

#include "qmp/client.h"
#include "src/machine/event-log.h"
#include "src/machine/state.h"
#include "src/supervisor/control.h"
#include "src/supervisor/qemu-log.h"
#include "src/supervisor/serial-file.h"
#include "src/supervisor/start-request.h"
#include "src/supervisor/switch.h"
#include "src/supervisor/transport/transport.h"

typedef struct VmqConsole VmqConsole;
typedef struct VmqHandshake VmqHandshake;
typedef struct VmqSleep VmqSleep;

typedef enum {
    VMQ_LEASE_NONE,
    VMQ_LEASE_HELD,
    VMQ_LEASE_ENDED,
} VmqLease;

typedef struct {
    const char *dir;
    VmqLease lease;
    VmqMachineState state;
    gboolean owned;    /* the command that started it still needs it */
    gboolean quitting; /* it is to end once QEMU has */

    VmqEventLog *event_log;
    guint64 events_logged;
    gint64 spare_repaid;        /* when the allowance for events that no state needs is whole again */
    gboolean omitting;          /* the last such event was left out */
    gboolean gave_up;           /* evidence could not be kept */
    guint32 disk_errors_logged; /* a bit for each disk whose fault of `vmq set` has shown in the log */

    VmqStartRequest *start;    /* how the latest QEMU was started; NULL before the first */
    GPid pid;                  /* QEMU's; 0 while there is none */
    GSubprocess *tpm;          /* its swtpm, or NULL */
    char *lan;                 /* the LAN that it is plugged into, or NULL */
    VmqPlug plug;              /* valid while there is one */
    VmqDiskRecorder *recorder; /* of its disks under a power test, or NULL */
    VmqQmp *qmp;
    VmqRequest *starter; /* waits for QEMU to run; may be NULL */
    JsonObject *running; /* the data of VMQ_EVENT_RUNNING, while it is gathered */
    gboolean loading;    /* QEMU has accepted its options, and is loading a saved state */
    GSList *killers;     /* requests that wait for it to end */

    VmqTransport *transport;
    VmqSerialFile *serial;
    VmqConsole *console;
    VmqControl *control;
    VmqHandshake *handshake;
    VmqSleep *sleep;
    VmqQemuLog *qemu_log;
} VmqSupervisor;
