/* Parses .eh_frame, and runs its instructions for the stack pointer, frame pointer and return address. */
#include "guests/power/unwind/cfi.h"

#include "guests/power/unwind/dwarf-reader.h"

#include <string.h>

/* DWARF's numbers for the registers. */
enum {
#ifdef __x86_64__
    FRAME_POINTER = 6,
    STACK_POINTER = 7,
    RETURN_ADDRESS = 16,
#else
    FRAME_POINTER = 29,
    RETURN_ADDRESS = 30,
    STACK_POINTER = 31,
#endif
    NO_REGISTER = 0xffff,
};

enum {
    DW_CFA_NOP = 0x00,
    DW_CFA_ADVANCE_LOC1 = 0x02,
    DW_CFA_ADVANCE_LOC2 = 0x03,
    DW_CFA_ADVANCE_LOC4 = 0x04,
    DW_CFA_OFFSET_EXTENDED = 0x05,
    DW_CFA_RESTORE_EXTENDED = 0x06,
    DW_CFA_REMEMBER_STATE = 0x0a,
    DW_CFA_RESTORE_STATE = 0x0b,
    DW_CFA_DEF_CFA = 0x0c,
    DW_CFA_DEF_CFA_REGISTER = 0x0d,
    DW_CFA_DEF_CFA_OFFSET = 0x0e,
    DW_CFA_OFFSET_EXTENDED_SF = 0x11,
    DW_CFA_AARCH64_NEGATE_RA_STATE = 0x2d,
    DW_CFA_GNU_ARGS_SIZE = 0x2e,
    /* These have an operand in their low bits. */
    DW_CFA_ADVANCE_LOC = 0x40,
    DW_CFA_OFFSET = 0x80,
    DW_CFA_RESTORE = 0xc0,
    OPERAND_BITS = 0x3f,

    DW_EH_PE_ABSPTR = 0x00,
    DW_EH_PE_UDATA4 = 0x03,
    DW_EH_PE_UDATA8 = 0x04,
    DW_EH_PE_SDATA4 = 0x0b,
    DW_EH_PE_SDATA8 = 0x0c,
    DW_EH_PE_PCREL = 0x10,
    FORMAT_BITS = 0x0f,

    MOST_REMEMBERED = 8,
};

/* A common information entry: what several functions share. */
typedef struct {
    uint64_t code_alignment;
    uint64_t data_alignment;
    uint8_t address_encoding;
    VmqDwarfReader instructions;
} Cie;

/* A frame description entry: one function. */
typedef struct {
    Cie cie;
    VmqRange code;
    VmqDwarfReader instructions;
} Fde;

typedef struct {
    uint64_t cfa_register;
    VmqCfiRow row;
} State;

typedef struct {
    const Cie *cie;
    uint64_t location;
    State now;
    State initial;
    State remembered[MOST_REMEMBERED];
    size_t depth;
} Interpreter;

static uint64_t read_encoded(VmqDwarfReader *reader, uint8_t encoding)
{
    switch (encoding & FORMAT_BITS) {
    case DW_EH_PE_UDATA4:
        return vmq_dwarf_fixed(reader, 4);
    case DW_EH_PE_SDATA4:
        return (uint64_t)(int32_t)vmq_dwarf_fixed(reader, 4);
    case DW_EH_PE_ABSPTR:
    case DW_EH_PE_UDATA8:
    case DW_EH_PE_SDATA8:
        return vmq_dwarf_fixed(reader, 8);
    default:
        vmq_dwarf_take(reader, UINT64_MAX);
        return 0;
    }
}

/* Each of the @letters says what comes next in @data. The "S" of a signal's frame is refused. */
static bool read_augmentation(const char *letters, VmqDwarfReader data, Cie *cie)
{
    for (; *letters; letters++) {
        if (!strchr("RPL", *letters))
            return false;
        const uint8_t encoding = vmq_dwarf_byte(&data);
        if (*letters == 'R')
            cie->address_encoding = encoding;
        if (*letters == 'P')
            read_encoded(&data, encoding);
    }
    return !data.is_broken;
}

static VmqDwarfReader reader_at(const VmqCfi *cfi, uint64_t offset)
{
    VmqDwarfReader section = {cfi->bytes, cfi->size, false};
    vmq_dwarf_take(&section, offset);
    return section;
}

static VmqDwarfReader read_block(VmqDwarfReader *reader)
{
    const uint64_t length = vmq_dwarf_uleb(reader);
    return vmq_dwarf_take(reader, length);
}

static bool read_cie(const VmqCfi *cfi, uint64_t offset, Cie *cie)
{
    VmqDwarfReader section = reader_at(cfi, offset);
    VmqDwarfReader entry = vmq_dwarf_record(&section);
    const uint64_t id = vmq_dwarf_fixed(&entry, 4);
    const uint8_t version = vmq_dwarf_byte(&entry);
    if (id != 0 || (version != 1 && version != 3))
        return false;
    const char *letters = (const char *)entry.at;
    vmq_dwarf_take(&entry, strnlen(letters, entry.left) + 1);
    cie->code_alignment = vmq_dwarf_uleb(&entry);
    cie->data_alignment = vmq_dwarf_sleb(&entry);
    cie->address_encoding = DW_EH_PE_ABSPTR;
    if (vmq_dwarf_byte(&entry) != RETURN_ADDRESS || *letters != 'z')
        return false;
    const VmqDwarfReader data = read_block(&entry);
    cie->instructions = entry;
    return read_augmentation(letters + 1, data, cie);
}

static bool read_fde(const VmqCfi *cfi, size_t offset, Fde *fde)
{
    VmqDwarfReader section = reader_at(cfi, offset);
    VmqDwarfReader entry = vmq_dwarf_record(&section);
    const uint64_t back_to_cie = vmq_dwarf_fixed(&entry, 4);
    if (back_to_cie == 0 || !read_cie(cfi, offset + 4 - back_to_cie, &fde->cie))
        return false;
    const uint8_t encoding = fde->cie.address_encoding;
    uint64_t start = 0;
    if ((encoding & ~FORMAT_BITS) == DW_EH_PE_PCREL)
        start = cfi->address + (entry.at - cfi->bytes);
    else if (encoding & ~FORMAT_BITS)
        return false;
    start += read_encoded(&entry, encoding);
    fde->code = (VmqRange){start, start + read_encoded(&entry, encoding), offset};
    read_block(&entry);
    fde->instructions = entry;
    return !entry.is_broken;
}

/* Static programs have no .eh_frame_hdr, so its table is of no use. */
void vmq_cfi_index(VmqCfi *cfi)
{
    for (VmqDwarfReader section = reader_at(cfi, 0); section.left > 0; vmq_dwarf_record(&section)) {
        Fde fde;
        if (read_fde(cfi, section.at - cfi->bytes, &fde))
            vmq_ranges_add(&cfi->functions, fde.code);
    }
    vmq_ranges_sort(&cfi->functions);
}

static void save(Interpreter *run, uint64_t number, uint64_t factored_offset)
{
    const VmqCfiRule rule = {true, factored_offset * run->cie->data_alignment};
    if (number == FRAME_POINTER)
        run->now.row.frame_pointer = rule;
    if (number == RETURN_ADDRESS)
        run->now.row.return_address = rule;
}

static void restore(Interpreter *run, uint64_t number)
{
    if (number == FRAME_POINTER)
        run->now.row.frame_pointer = run->initial.row.frame_pointer;
    if (number == RETURN_ADDRESS)
        run->now.row.return_address = run->initial.row.return_address;
}

/* Runs the next instruction of @code. False if it is not understood. */
static bool step(Interpreter *run, VmqDwarfReader *code)
{
    const uint8_t byte = vmq_dwarf_byte(code);
    const uint8_t opcode = byte > OPERAND_BITS ? byte & ~OPERAND_BITS : byte;
    switch (opcode) {
    case DW_CFA_NOP:
    case DW_CFA_AARCH64_NEGATE_RA_STATE: /* the walk strips every return address of its signature */
        return true;
    case DW_CFA_GNU_ARGS_SIZE:
        vmq_dwarf_uleb(code);
        return true;
    case DW_CFA_ADVANCE_LOC:
        run->location += (byte & OPERAND_BITS) * run->cie->code_alignment;
        return true;
    case DW_CFA_ADVANCE_LOC1:
    case DW_CFA_ADVANCE_LOC2:
    case DW_CFA_ADVANCE_LOC4:
        run->location +=
            vmq_dwarf_fixed(code, 1U << (opcode - DW_CFA_ADVANCE_LOC1)) * run->cie->code_alignment;
        return true;
    case DW_CFA_OFFSET:
        save(run, byte & OPERAND_BITS, vmq_dwarf_uleb(code));
        return true;
    case DW_CFA_OFFSET_EXTENDED:
    case DW_CFA_OFFSET_EXTENDED_SF: {
        const uint64_t number = vmq_dwarf_uleb(code);
        save(run, number, vmq_dwarf_leb128(code, opcode == DW_CFA_OFFSET_EXTENDED_SF));
        return true;
    }
    case DW_CFA_RESTORE:
        restore(run, byte & OPERAND_BITS);
        return true;
    case DW_CFA_RESTORE_EXTENDED:
        restore(run, vmq_dwarf_uleb(code));
        return true;
    case DW_CFA_REMEMBER_STATE:
        if (run->depth == MOST_REMEMBERED)
            return false;
        run->remembered[run->depth++] = run->now;
        return true;
    case DW_CFA_RESTORE_STATE:
        if (run->depth == 0)
            return false;
        run->now = run->remembered[--run->depth];
        return true;
    case DW_CFA_DEF_CFA:
        run->now.cfa_register = vmq_dwarf_uleb(code);
        run->now.row.cfa_offset = vmq_dwarf_uleb(code);
        return true;
    case DW_CFA_DEF_CFA_REGISTER:
        run->now.cfa_register = vmq_dwarf_uleb(code);
        return true;
    case DW_CFA_DEF_CFA_OFFSET:
        run->now.row.cfa_offset = vmq_dwarf_uleb(code);
        return true;
    default:
        return false;
    }
}

static bool run_to(Interpreter *run, VmqDwarfReader code, uint64_t address)
{
    while (code.left > 0 && run->location <= address)
        if (!step(run, &code))
            return false;
    return !code.is_broken;
}

bool vmq_cfi_find(const VmqCfi *cfi, uint64_t address, VmqCfiRow *row)
{
    const VmqRange *function = vmq_ranges_find(&cfi->functions, address);
    Fde fde;
    if (!function || !read_fde(cfi, function->offset, &fde))
        return false;
    Interpreter run = {.cie = &fde.cie, .location = fde.code.start, .now.cfa_register = NO_REGISTER};
    if (!run_to(&run, fde.cie.instructions, address))
        return false;
    run.initial = run.now;
    if (!run_to(&run, fde.instructions, address))
        return false;
    *row = run.now.row;
    row->is_from_frame_pointer = run.now.cfa_register == FRAME_POINTER;
    return row->is_from_frame_pointer || run.now.cfa_register == STACK_POINTER;
}
