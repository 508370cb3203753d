/* What QEMU is launched with, and what follows from that for the guest's ssh and keyboard. */
#pragma once

#include "src/machine/clock.h"
#include "src/machine/config.h"
#include "src/qemu/firmware.h"

/* The descriptors that QEMU inherits from the supervisor. */
typedef enum {
    VMQ_QEMU_FD_QMP = 3,
    VMQ_QEMU_FD_SERIAL,
    VMQ_QEMU_FD_AGENT,
    VMQ_QEMU_FD_RUN_LOCK,
    VMQ_QEMU_FD_TPM,    /* only with a TPM */
    VMQ_QEMU_FD_LAN,    /* only with --lan */
    VMQ_QEMU_FD_LAPTOP, /* only with --laptop: its ACPI table */
    VMQ_QEMU_FD_RELAY,  /* only with --allow: vmq's own program */
    VMQ_QEMU_FD_DISKS,  /* only while a power test records: the first of the sockets of its disks */
} VmqQemuFd;

/* The word after which QEMU runs that program for one connection. A host and a port follow it. */
#define VMQ_RELAY_VERB "--relay"

/* How a guest's RAM, devices and clock begin. All zero is a boot. */
typedef struct {
    const char *ram;     /* a file that is the guest's RAM, copy-on-write; or NULL */
    gboolean writes_ram; /* the guest writes that file itself */
    const char *state;   /* a saved state to load, which leaves out the RAM if that is a file; or NULL */

    const VmqClockSetting *clock; /* that of the saved state; NULL if it is the machine's as at a boot */
    VmqWakeRequest wake;          /* for a guest that has hibernated */
    const char *rtc;              /* what the hardware clock starts at, in place of --rtc; or NULL */
} VmqBoot;

/* It borrows all that it points to. */
typedef struct {
    const VmqMachineConfig *config;
    const char *dir; /* the machine's directory, absolute */
    const char *program;
    const char *accel;           /* not "auto" */
    const char *image_kernel;    /* may be NULL */
    const char *image_initrd;    /* may be NULL */
    const VmqFirmware *firmware; /* NULL for the BIOS */
    VmqBoot boot;
} VmqLaunch;

#define VMQ_SSH_PORT 22

/* The ids of the back ends of the two cards. The LAN's is a port of a hub, whose uplink has the cable. */
#define VMQ_NETDEV_USER "net"
#define VMQ_NETDEV_LAN "lan"
#define VMQ_NETDEV_UPLINK "lan-uplink"
#define VMQ_NETDEV_CABLE "lan-cable"

/* QEMU's name for the model of both cards, borrowed. */
const char *vmq_argv_card_model(const VmqMachineConfig *config);

/* Whether the guest gets ssh keys, which a warm state's template never does. @boot may be NULL. */
gboolean vmq_argv_serves_ssh(const VmqMachineConfig *config, const VmqBoot *boot);

/* Whether the argv forwards a port to its sshd that no --forward asked for. */
gboolean vmq_argv_adds_ssh_forward(const VmqMachineConfig *config, const VmqBoot *boot);

/* Whether a video adapter comes with a USB keyboard. */
gboolean vmq_argv_wants_usb_keyboard(const VmqMachineConfig *config);
