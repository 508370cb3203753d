/* Puts a fault into words. */
#include "src/harness/fault.h"

#include "src/base/options.h"

const char *vmq_fault_word(VmqFaultKind kind)
{
    return vmq_choice_word(VMQ_FAULT_CHOICES, kind);
}

char *vmq_fault_describe(VmqFaultPoint fault)
{
    if (fault.kind == VMQ_FAULT_FULL)
        return g_strdup_printf("the file system was full from %s call %u, %s",
                               fault.leaves_room ? "the middle of" : "just before", fault.number,
                               fault.lasts ? "and stayed so" : "until a call had failed");
    g_autofree char *disk = fault.disk ? g_strdup_printf(" of disk %u", fault.disk + 1) : g_strdup("");
    return g_strdup_printf("%s %u%s failed%s", fault.kind == VMQ_FAULT_WRITE_ERROR ? "write" : "flush",
                           fault.number, disk, fault.lasts ? ", and so did every later one" : " once");
}
