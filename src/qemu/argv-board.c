/* Chooses the CPU model, the chipset's switches and the boot files. */
#include "src/qemu/argv-board.h"

#include "src/base/files.h"
#include "src/base/units.h"
#include "src/machine/disks.h"
#include "src/machine/layout.h"

/* All that QEMU can emulate, less what guests choose to their own cost there: a `rep movsb` goes byte by
 * byte, and a fifth level of page tables lengthens each of the many walks. */
#define EMULATED_X86 "max,erms=off,fsrm=off,la57=off"
/* The architected algorithm of pointer authentication is very slow to emulate. */
#define EMULATED_ARM "max,pauth-impdef=on"
/* Windows' hints that it runs under a hypervisor. They are KVM's alone. */
#define HYPERV ",hv-relaxed=on,hv-vapic=on,hv-spinlocks=0x1fff,hv-time=on"

static const char *cpu_model(const VmqArgv *b)
{
    if (b->options->cpu)
        return b->options->cpu;
    if (!g_str_equal(b->launch->accel, "tcg"))
        return "host";
    return b->board == VMQ_BOARD_VIRT ? EMULATED_ARM : EMULATED_X86;
}

static void add_cpus(VmqArgv *b)
{
    const char *accel = b->launch->accel;
    const gboolean is_kvm = g_str_equal(accel, "kvm");
    const gboolean hints = b->board != VMQ_BOARD_VIRT && is_kvm && b->hardware->hyperv;
    const gboolean hides_clock = is_kvm && b->launch->config->added.hides_kvm_clock;
    vmq_argv_add(b, "-accel", "%s", accel);
    vmq_argv_add(b, "-cpu", "%s%s%s", cpu_model(b), hints ? HYPERV : "", hides_clock ? ",kvmclock=off" : "");
    /* QEMU would otherwise be free to make sockets, of which a desktop Windows uses one or two. */
    vmq_argv_add(b, "-smp", "%u,sockets=1", b->options->cpus);
}

static void add_switch(VmqArgv *b, const char *property, const gboolean *value)
{
    if (vmq_settings_is_marked(b->hardware, value))
        vmq_argv_add(b, "-machine", "%s=%s", property, *value ? "on" : "off");
}

static void add_sleep_state(VmqArgv *b, const char *state, const gboolean *offered)
{
    const gboolean disabled = vmq_settings_is_marked(b->hardware, offered) && !*offered;
    vmq_argv_add(b, "-global", "%s.disable_%s=%d", b->board == VMQ_BOARD_Q35 ? "ICH9-LPC" : "PIIX4_PM", state,
                 disabled);
}

static void add_pc_chipset(VmqArgv *b)
{
    add_switch(b, "smm", &b->hardware->smm);
    add_switch(b, "vmport", &b->hardware->vmport);
    add_switch(b, "hpet", &b->hardware->hpet);
    add_sleep_state(b, "s3", &b->hardware->s3);
    add_sleep_state(b, "s4", &b->hardware->s4);
    vmq_argv_add(b, "-device", "pvpanic");
    const char *key = b->options->applesmc_key;
    if (key) {
        g_autoptr(JsonObject) smc = vmq_json_new("driver", "isa-applesmc", "osk", key, NULL);
        vmq_argv_add_json(b, "-device", smc);
    }
}

static void add_arm_chipset(VmqArgv *b)
{
    vmq_argv_add(b, "-machine", "gic-version=%s", g_str_equal(b->launch->accel, "kvm") ? "host" : "3");
    vmq_argv_add(b, "-device", "pvpanic-pci");
}

/* The backend has the name of the board's own RAM, so that a snapshot loads with or without the file. */
static void add_saved_state(VmqArgv *b)
{
    const VmqBoot *boot = &b->launch->boot;
    if (boot->state)
        vmq_argv_add(b, "-incoming", "defer");
    if (!boot->ram)
        return;
    const char *id = b->board == VMQ_BOARD_VIRT ? "mach-virt.ram" : "pc.ram";
    g_autoptr(JsonObject) backend =
        vmq_json_new("qom-type", "memory-backend-file", "id", id, "mem-path", boot->ram, NULL);
    json_object_set_int_member(backend, "size", (gint64)vmq_config_memory(b->launch->config));
    json_object_set_boolean_member(backend, "share", boot->writes_ram);
    vmq_argv_add_json(b, "-object", backend);
    vmq_argv_add(b, "-machine", "memory-backend=%s", id);
}

static void add_firmware(VmqArgv *b)
{
    const VmqFirmware *firmware = b->launch->firmware;
    if (!firmware)
        return;
    g_autofree char *vars = vmq_path(b->launch->dir, VMQ_FILE_VARS);
    vmq_argv_add_block_node(b, "firmware", firmware->code_format, firmware->code, TRUE);
    if (!vmq_argv_add_logged_raw(b, VMQ_NODE_VARS))
        vmq_argv_add_block_node(b, VMQ_NODE_VARS, "raw", vars, FALSE);
}

static void add_boot_file(VmqArgv *b, const char *option, gboolean has_own, const char *own_copy,
                          const char *of_image)
{
    if (has_own)
        vmq_argv_add(b, option, "%s/%s", b->launch->dir, own_copy);
    else if (of_image)
        vmq_argv_add(b, option, "%s", of_image);
}

static void add_kernel(VmqArgv *b)
{
    if (!b->launch->image_kernel && !b->options->kernel) {
        /* With no screen, the BIOS speaks on the serial port. */
        if (b->board != VMQ_BOARD_VIRT && !vmq_machine_options_has_video(b->options))
            vmq_argv_add(b, "-machine", "graphics=off");
        /* With nothing to boot it resets, which ends a wait for the agent. */
        if (b->board != VMQ_BOARD_VIRT && vmq_config_has_agent(b->launch->config))
            vmq_argv_add(b, "-boot", "reboot-timeout=0");
        return;
    }
    add_boot_file(b, "-kernel", b->options->kernel != NULL, VMQ_FILE_KERNEL, b->launch->image_kernel);
    add_boot_file(b, "-initrd", vmq_config_has_own_initrd(b->launch->config), VMQ_FILE_INITRD,
                  b->launch->image_initrd);
    const char *of_image = b->launch->config->added.image_kernel_args;
    const char *console = b->board == VMQ_BOARD_VIRT ? "console=ttyAMA0" : "console=ttyS0";
    const char *own = b->options->append;
    vmq_argv_add(b, "-append", "%s%s%s", of_image ? of_image : console, own ? " " : "", own ? own : "");
    b->boot_index = 1; /* the kernel has 0 */
}

static void add_clock(VmqArgv *b)
{
    const char *base = b->launch->boot.rtc;
    if (!base)
        base = b->options->rtc;
    vmq_argv_add(b, "-rtc", "base=%s", base ? base : "utc");
}

void vmq_argv_add_board(VmqArgv *b)
{
    const VmqLaunch *launch = b->launch;
    vmq_argv_add(b, "-name", "%s", launch->config->name);
    vmq_argv_add(b, "-machine", "%s%s", launch->config->machine_type,
                 launch->firmware ? ",pflash0=firmware,pflash1=vars" : "");
    add_cpus(b);
    vmq_argv_add(b, "-m", "%" G_GUINT64_FORMAT "M", vmq_config_memory(launch->config) / VMQ_MIB);
    add_clock(b);
    /* By default a panic would end QEMU with status 0, like a power-off. */
    vmq_argv_add(b, "-action", "panic=pause");
    if (b->board == VMQ_BOARD_VIRT)
        add_arm_chipset(b);
    else
        add_pc_chipset(b);
    add_saved_state(b);
    add_firmware(b);
    add_kernel(b);
}
