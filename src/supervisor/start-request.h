/* The request that starts a QEMU, parsed. wire.h has its JSON. */
#pragma once

#include "src/machine/clock.h"
#include "src/supervisor/disks/recorder.h"

typedef struct {
    VmqLoggedKind kind;
    char file[24]; /* in the machine's directory */
} VmqLoggedDisk;

/* It owns its texts. One that the request lacks is NULL, and such a list is empty. */
typedef struct {
    GStrv argv;
    char *accel;
    gboolean has_agent;
    char *ssh_user; /* the guest is reached over ssh, as this user */
    char *card_model;
    gboolean has_user_card;
    gboolean has_lan_card;
    gboolean is_laptop;
    gboolean has_tpm;
    gboolean has_writable_share;
    gboolean has_forwards;
    gboolean adds_ssh_forward; /* vmq's own, which is not listed among the user's */
    gboolean has_relays;
    char *hosts; /* lines for the guest's /etc/hosts, besides those of its LAN */
    char *vnc_password;
    GArray *logged; /* VmqLoggedDisk, for a power test */

    VmqClockSetting clock;
    gboolean needs_rtc; /* a saved state's hardware clock has another time */
    VmqWake wake;       /* known if the guest resumes from its disk */

    char *state;            /* the path of a saved state to load first */
    gboolean skip_ram;      /* that state holds no RAM */
    gboolean state_by_path; /* this QEMU saves and loads a state by its path, not by a descriptor */

    GStrv setup;          /* KEY=VALUE, for the agent */
    char *booted_command; /* waits until the guest has booted */
    char *awake_command;  /* waits until it has woken */
} VmqStartRequest;

VmqStartRequest *vmq_start_request_parse(JsonObject *body);
void vmq_start_request_free(VmqStartRequest *start);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqStartRequest, vmq_start_request_free)
