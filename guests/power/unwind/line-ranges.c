/* Runs the line programs of DWARF 2 to 5, for their addresses alone. */
#include "guests/power/unwind/line-ranges.h"

#include "guests/power/unwind/dwarf-reader.h"

#include <string.h>

enum {
    DW_LNS_EXTENDED = 0,
    DW_LNS_COPY = 1,
    DW_LNS_ADVANCE_PC = 2,
    DW_LNS_SET_FILE = 4,
    DW_LNS_CONST_ADD_PC = 8,
    DW_LNS_FIXED_ADVANCE_PC = 9,
    DW_LNE_END_SEQUENCE = 1,
    DW_LNE_SET_ADDRESS = 2,
    DW_FORM_STRING = 0x08,
    DW_FORM_UDATA = 0x0f,
    DW_FORM_DATA16 = 0x1e,
    DW_FORM_LINE_STRP = 0x1f,
};

typedef struct {
    uint8_t instruction_size;
    uint8_t line_range;
    uint8_t opcode_base;
    const uint8_t *operand_counts; /* of the opcodes from 1 to below the base */
    bool is_default_file_misread;
} Header;

static VmqDwarfReader read_field(VmqDwarfReader *fields, uint64_t form)
{
    switch (form) {
    case DW_FORM_STRING:
        return vmq_dwarf_take(fields, strnlen((const char *)fields->at, fields->left) + 1);
    case DW_FORM_LINE_STRP:
        return vmq_dwarf_take(fields, 4);
    case DW_FORM_DATA16:
        return vmq_dwarf_take(fields, 16);
    case DW_FORM_UDATA:
        vmq_dwarf_uleb(fields);
        return vmq_dwarf_take(fields, 0);
    default:
        return vmq_dwarf_take(fields, UINT64_MAX);
    }
}

/* Passes over a table of DWARF 5's directories or files. True if its entries 0 and 1 differ in name. */
static bool read_names(VmqDwarfReader *fields)
{
    uint64_t forms[UINT8_MAX];
    const uint8_t form_count = vmq_dwarf_byte(fields);
    for (uint8_t i = 0; i < form_count; i++) {
        vmq_dwarf_uleb(fields); /* what the field is: compilers put the name first */
        forms[i] = vmq_dwarf_uleb(fields);
    }
    const uint64_t count = vmq_dwarf_uleb(fields);
    VmqDwarfReader names[2] = {*fields, *fields};
    for (uint64_t entry = 0; entry < count && form_count > 0 && !fields->is_broken; entry++) {
        const VmqDwarfReader name = read_field(fields, forms[0]);
        if (entry < 2)
            names[entry] = name;
        for (uint8_t i = 1; i < form_count; i++)
            read_field(fields, forms[i]);
    }
    if (count < 2)
        return false;
    return names[0].left != names[1].left || memcmp(names[0].at, names[1].at, names[0].left) != 0;
}

/* Leaves @unit at its program. */
static bool read_header(VmqDwarfReader *unit, Header *header)
{
    const uint64_t version = vmq_dwarf_fixed(unit, 2);
    if (version < 2 || version > 5)
        return false;
    if (version == 5)
        vmq_dwarf_take(unit, 2); /* address_size, segment_selector_size */
    VmqDwarfReader fields = vmq_dwarf_record(unit);
    header->instruction_size = vmq_dwarf_byte(&fields);
    if (version >= 4)
        vmq_dwarf_take(&fields, 1); /* maximum_operations_per_instruction */
    vmq_dwarf_take(&fields, 2);     /* default_is_stmt, line_base */
    header->line_range = vmq_dwarf_byte(&fields);
    header->opcode_base = vmq_dwarf_byte(&fields);
    header->operand_counts = vmq_dwarf_take(&fields, header->opcode_base - 1U).at;
    /* A sequence is in file 1 until it names another, but addr2line 2.40 takes that for DWARF 5's file 0. */
    header->is_default_file_misread = false;
    if (version == 5) {
        read_names(&fields);
        header->is_default_file_misread = read_names(&fields);
    }
    return !fields.is_broken && header->line_range > 0;
}

static uint64_t special_advance(const Header *header, uint8_t opcode)
{
    return (uint64_t)(opcode - header->opcode_base) / header->line_range * header->instruction_size;
}

/* Reads the operands of @opcode, and gives the bytes of code that it passes. */
static uint64_t read_advance(VmqDwarfReader *program, const Header *header, uint8_t opcode)
{
    if (opcode >= header->opcode_base)
        return special_advance(header, opcode);
    switch (opcode) {
    case DW_LNS_ADVANCE_PC:
        return vmq_dwarf_uleb(program) * header->instruction_size;
    case DW_LNS_CONST_ADD_PC:
        return special_advance(header, UINT8_MAX);
    case DW_LNS_FIXED_ADVANCE_PC:
        return vmq_dwarf_fixed(program, 2);
    default:
        for (uint8_t i = 0; i < header->operand_counts[opcode - 1]; i++)
            vmq_dwarf_uleb(program);
        return 0;
    }
}

static bool adds_row(const Header *header, uint8_t opcode)
{
    return opcode == DW_LNS_COPY || opcode >= header->opcode_base;
}

/* Runs @program to the end of a sequence, and gives its code from the first row that will be read rightly. */
static VmqRange run_sequence(VmqDwarfReader *program, const Header *header)
{
    VmqRange code = {0};
    bool is_misread = header->is_default_file_misread;
    bool is_dropped = false;
    while (program->left > 0) {
        const uint8_t opcode = vmq_dwarf_byte(program);
        if (opcode != DW_LNS_EXTENDED) {
            code.end += read_advance(program, header, opcode);
            if (opcode == DW_LNS_SET_FILE)
                is_misread = false;
            if (code.start == 0 && adds_row(header, opcode) && !is_misread && !is_dropped)
                code.start = code.end;
            continue;
        }
        const uint64_t length = vmq_dwarf_uleb(program);
        VmqDwarfReader operation = vmq_dwarf_take(program, length);
        const uint8_t extended = vmq_dwarf_byte(&operation);
        if (extended == DW_LNE_END_SEQUENCE)
            return code;
        if (extended == DW_LNE_SET_ADDRESS) {
            code.end = vmq_dwarf_fixed(&operation, 8);
            is_dropped = is_dropped || code.end == 0;
        }
    }
    return (VmqRange){0};
}

void vmq_line_ranges_read(const uint8_t *bytes, size_t size, VmqRanges *ranges)
{
    VmqDwarfReader section = {bytes, size, false};
    while (section.left > 0) {
        VmqDwarfReader unit = vmq_dwarf_record(&section);
        Header header;
        if (!read_header(&unit, &header))
            continue;
        while (unit.left > 0)
            vmq_ranges_add(ranges, run_sequence(&unit, &header));
    }
    vmq_ranges_sort(ranges);
}
