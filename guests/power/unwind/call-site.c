/* Unwinds a tracee's stack. It gives up at the first frame that it is not sure of. */
#include "guests/power/unwind/call-site.h"

#include "guests/power/unwind/code-map.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

/* On aarch64, a return address may have a signature above these. */
#define ADDRESS_BITS ((UINT64_C(1) << 48) - 1)

enum {
    MOST_FRAMES = 64,
};

typedef struct {
    uint64_t pc; /* the instruction after the call */
    uint64_t stack_pointer;
    uint64_t frame_pointer;
    uint64_t link; /* the return address while it is in a register, or 0 */
} Frame;

static bool read_innermost(const VmqTracee *tracee, Frame *frame)
{
    struct user_regs_struct registers = {0};
    struct iovec buffer = {&registers, sizeof registers};
    if (ptrace(PTRACE_GETREGSET, tracee->id, (long)NT_PRSTATUS, &buffer) < 0)
        return false;
#ifdef __x86_64__
    *frame = (Frame){registers.rip, registers.rsp, registers.rbp, 0};
#else
    *frame = (Frame){registers.pc, registers.sp, registers.regs[29], registers.regs[30]};
#endif
    return buffer.iov_len == sizeof registers;
}

/* Leaves @value as it is if the function has not saved it. */
static bool recover(const VmqTracee *tracee, uint64_t cfa, VmqCfiRule rule, uint64_t *value)
{
    if (!rule.is_saved)
        return true;
    return vmq_tracee_read(tracee, cfa + rule.offset, value, sizeof *value);
}

static bool step_to_caller(const VmqTracee *tracee, const VmqCfiRow *row, Frame *frame)
{
    const uint64_t base = row->is_from_frame_pointer ? frame->frame_pointer : frame->stack_pointer;
    const uint64_t cfa = base + row->cfa_offset;
    if (cfa < frame->stack_pointer)
        return false;
    Frame caller = {.pc = frame->link, .stack_pointer = cfa, .frame_pointer = frame->frame_pointer};
    if (!recover(tracee, cfa, row->return_address, &caller.pc))
        return false;
    if (!recover(tracee, cfa, row->frame_pointer, &caller.frame_pointer))
        return false;
    caller.pc &= ADDRESS_BITS;
    *frame = caller;
    return caller.pc != 0;
}

void vmq_call_site_find(const VmqTracee *tracee, VmqCallSite *site)
{
    *site = (VmqCallSite){"", 0};
    const VmqCodeMapping *map = vmq_code_map_read(tracee->id);
    Frame frame;
    if (!map || !read_innermost(tracee, &frame))
        return;
    for (unsigned depth = 0; depth < MOST_FRAMES; depth++) {
        /* What follows a call may be of another line, or another function. */
        const uint64_t call = frame.pc - 1;
        const VmqCodeMapping *code = vmq_code_map_find(map, call);
        uint64_t address = 0;
        if (!code || !vmq_elf_object_locate(code->object, call - code->start + code->offset, &address))
            return;
        if (vmq_elf_object_has_line_at(code->object, address)) {
            *site = (VmqCallSite){code->path, address};
            return;
        }
        VmqCfiRow row;
        if (!vmq_cfi_find(vmq_elf_object_cfi(code->object, code->path), address, &row))
            return;
        if (!step_to_caller(tracee, &row, &frame))
            return;
    }
}
