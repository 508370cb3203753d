/* What passes between a vmq command and a machine's supervisor. */
#pragma once

#include <glib.h>

/* The word after which `vmq` runs as a supervisor. The machine's directory follows it. */
#define VMQ_SUPERVISOR_VERB "--supervise"
/* The same for one channel over ssh, on standard input. A VmqSshTarget's three words follow. */
#define VMQ_SSH_CHANNEL_VERB "--ssh-channel"

/* Part of QEMU's refusal of `cont` in a save's last stage, which outlasts the event that says it is complete.
 */
#define VMQ_CONT_TOO_SOON "not finalized"

/* The descriptors that a supervisor inherits. */
typedef enum {
    VMQ_SUPERVISOR_FD_RUN_LOCK = 3,
    /* The supervisor writes one byte once it listens. End of file says that its starter no longer needs it.
     */
    VMQ_SUPERVISOR_FD_OWNER,
} VmqSupervisorFd;

/* A connection to the control socket begins with one of these bytes. */
typedef enum {
    /* A JSON object follows, up to end of file. The answer has "return", or "error" and "message".
     *
     * - op=start: argv, accel, agent, forwards, ssh_forward, setup (KEY=VALUE for the agent), booted, awake,
     * rtc, wake, clock_offset, skipped_in_all, tpm, vnc_password, ssh_user, state_by_path, writable_share,
     * card_model, user_card, lan_card, laptop, relays, hosts, logged (each file and VmqLoggedKind). With
     * "state", that file is loaded first; "skip_ram" says that it holds no RAM. Answered once the guest's
     * CPUs run.
     * - op=qmp: command, arguments. With "file", that existing path is opened for writing and named "file" in
     * QEMU, or is the target of `migrate` in a QEMU that takes a path. It is not run for a client that has
     * gone. `system_wakeup` may have wake_by and skip, and "sleep", the number of the sleep to end.
     * - op=type: base64. With "line", that is logged as typed. Nor is this done for a client that has gone.
     * - op=conditions: set, moves. Their record has changed by "set", and with "moves" the LAN has. Answered
     * once QEMU has them.
     * - op=failing-disks: the disks in that record may have changed. Answered once QEMU has them.
     * - op=sleep-button: presses it.
     * - op=lan: the members of its LAN have changed.
     * - op=begin-write-log, op=end-write-log: for the logged disks, whose first log begins with QEMU.
     * - op=fail-request: flush, disk, number, lasts; as in a VmqRequestFault. It ends with the log.
     * - op=kill: outcome, why. With "quit", the supervisor ends too. Answered once QEMU has ended. */
    VMQ_CONNECT_REQUEST = 'R',
    /* The supervisor sends a byte whenever the event or serial log has grown, and drops it if there is no
     * room. The client reads the files at its own pace, so it cannot hold up the guest. */
    VMQ_CONNECT_WATCH = 'W',
    /* The rest is one channel to the guest's agent. */
    VMQ_CONNECT_AGENT = 'A',
    /* Nothing follows. When the client closes it or is killed, any save is cancelled and a pause is ended. */
    VMQ_CONNECT_PAUSE = 'P',
} VmqConnectKind;

/* A unix stream socket that is bound to, or connected to, the control socket in @dir. Neither blocks. -1 with
 * errno set on failure. */
int vmq_wire_listen(const char *dir);
int vmq_wire_connect(const char *dir);
