/* The files in a machine's directory, $VMQ_HOME/machines/NAME. */
#pragma once

#define VMQ_FILE_CONFIG "machine.json"
#define VMQ_FILE_RUN_LOCK "run.lock"          /* held by the supervisor and by QEMU */
#define VMQ_FILE_LEASE "lease.lock"           /* only in a leased machine; held by its command or scenario */
#define VMQ_FILE_SUPERVISOR "supervisor.lock" /* signed by it, so that a silent one can be found */
#define VMQ_FILE_CONTROL "control.sock"
#define VMQ_FILE_EVENTS "events.jsonl"
#define VMQ_FILE_CHECKPOINT "checkpoint.json" /* a cache of what the events prove */
#define VMQ_FILE_SERIAL "serial.log"
#define VMQ_FILE_QEMU_LOG "qemu.log"    /* what QEMU and the supervisor print */
#define VMQ_FILE_TRACE "supervisor.log" /* only if the command that started it was tracing */
#define VMQ_FILE_CURSOR "expect.json"
#define VMQ_FILE_VNC_PASSWORD "vnc-password"
#define VMQ_FILE_CONDITIONS "conditions.json" /* what `vmq set` has set; only if it has */
#define VMQ_FILE_LAN "lan.json"               /* its place on its LAN */
#define VMQ_FILE_FILLED "filled"              /* exists once the files of --put are on the guest's disk */

#define VMQ_FILE_ROOT "root.qcow2"
#define VMQ_FILE_SWAP "swap.qcow2"
#define VMQ_FILE_DISK "disk%u.qcow2" /* from 1 */
#define VMQ_FILE_CD "cd%u.iso"       /* from 1; a link, unless vmq made the ISO */
#define VMQ_SUFFIX_RAW ".raw" /* after the name of a disk that a power test adds: data, data2 and so on */
#define VMQ_FILE_WRITES "writes.log" /* of all the disks under a power test */
#define VMQ_SUFFIX_LOG ".log"        /* after the name of a disk whose writes are recorded */
#define VMQ_FILE_SEED "seed.iso"     /* for cloud-init */
#define VMQ_FILE_VARS "vars.fd"
#define VMQ_FILE_KERNEL "kernel"       /* of --kernel. These three may be hard links into the cache */
#define VMQ_FILE_INITRD "initrd"       /* of --initrd, or the one that vmq made for --kernel */
#define VMQ_FILE_MODULES "modules.img" /* a read-only disk with the files of --modules */

/* The serial log keeps at least this much of its end. What is before that may be a hole, which reads as NULs.
 */
#define VMQ_SERIAL_KEPT (64 << 20)
