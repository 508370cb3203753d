/* The DEFLATE format of RFC 1951, bit by bit: short rather than fast. */
#include "guests/power/unwind/inflate.h"

#include "guests/power/unwind/dwarf-reader.h"

#include <string.h>

enum {
    ZLIB_HEADER_SIZE = 2,
    LONGEST_CODE = 15,
    END_OF_BLOCK = 256,
    LONGEST_MATCH_SYMBOL = 285,
    LITERAL_SYMBOLS = 288,
    DISTANCE_SYMBOLS = 32,
    LENGTH_SYMBOLS = 19,
    NO_SYMBOL = 0xffff,
};

typedef struct {
    VmqDwarfReader input;
    uint32_t bits;
    unsigned bit_count;
    uint8_t *output;
    size_t done;
    size_t size;
} Inflater;

/* A canonical Huffman code. */
typedef struct {
    uint16_t counts[LONGEST_CODE + 1]; /* of the codes of each length */
    uint16_t symbols[LITERAL_SYMBOLS]; /* in the order of their codes */
} Code;

static unsigned read_bits(Inflater *inflater, unsigned count)
{
    for (; inflater->bit_count < count; inflater->bit_count += 8)
        inflater->bits |= (uint32_t)vmq_dwarf_byte(&inflater->input) << inflater->bit_count;
    const unsigned number = inflater->bits & ((1U << count) - 1);
    inflater->bits >>= count;
    inflater->bit_count -= count;
    return number;
}

static Code make_code(const uint8_t *lengths, unsigned count)
{
    Code code = {0};
    unsigned used = 0;
    for (unsigned length = 1; length <= LONGEST_CODE; length++) {
        for (unsigned symbol = 0; symbol < count; symbol++) {
            if (lengths[symbol] != length)
                continue;
            code.counts[length]++;
            code.symbols[used++] = (uint16_t)symbol;
        }
    }
    return code;
}

static unsigned read_symbol(Inflater *inflater, const Code *code)
{
    const uint16_t *of_length = code->symbols;
    unsigned rank = 0;
    for (unsigned length = 1; length <= LONGEST_CODE; length++) {
        rank = 2 * rank + read_bits(inflater, 1);
        if (rank < code->counts[length])
            return of_length[rank];
        rank -= code->counts[length];
        of_length += code->counts[length];
    }
    return NO_SYMBOL;
}

/* Lengths and distances come in groups of @group symbols, each with one more extra bit than the last. */
static size_t read_scaled(Inflater *inflater, unsigned symbol, unsigned group)
{
    if (symbol < group)
        return symbol;
    const unsigned extra = symbol / group - 1;
    return ((size_t)(group + symbol % group) << extra) + read_bits(inflater, extra);
}

static bool copy_match(Inflater *inflater, unsigned symbol, const Code *distances)
{
    size_t length = 258;
    if (symbol < LONGEST_MATCH_SYMBOL)
        length = 3 + read_scaled(inflater, symbol - END_OF_BLOCK - 1, 4);
    const unsigned distance_symbol = read_symbol(inflater, distances);
    if (distance_symbol == NO_SYMBOL)
        return false;
    const size_t distance = 1 + read_scaled(inflater, distance_symbol, 2);
    if (distance > inflater->done || length > inflater->size - inflater->done)
        return false;
    for (; length > 0; length--, inflater->done++)
        inflater->output[inflater->done] = inflater->output[inflater->done - distance];
    return true;
}

/* @lengths has those of the literals' codes, and then those of the distances'. */
static bool read_coded(Inflater *inflater, const uint8_t *lengths, unsigned literal_count,
                       unsigned distance_count)
{
    const Code literals = make_code(lengths, literal_count);
    const Code distances = make_code(lengths + literal_count, distance_count);
    for (;;) {
        const unsigned symbol = read_symbol(inflater, &literals);
        if (symbol == END_OF_BLOCK)
            return true;
        if (symbol > LONGEST_MATCH_SYMBOL || inflater->done == inflater->size)
            return false;
        if (symbol < END_OF_BLOCK)
            inflater->output[inflater->done++] = (uint8_t)symbol;
        else if (!copy_match(inflater, symbol, &distances))
            return false;
    }
}

static bool read_stored_block(Inflater *inflater)
{
    read_bits(inflater, inflater->bit_count);
    const size_t size = vmq_dwarf_fixed(&inflater->input, 4) & UINT16_MAX;
    const VmqDwarfReader block = vmq_dwarf_take(&inflater->input, size);
    if (block.left > inflater->size - inflater->done)
        return false;
    memcpy(inflater->output + inflater->done, block.at, block.left);
    inflater->done += block.left;
    return true;
}

static bool read_fixed_block(Inflater *inflater)
{
    uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS];
    memset(lengths, 8, LITERAL_SYMBOLS);
    memset(lengths + 144, 9, 256 - 144);
    memset(lengths + 256, 7, 280 - 256);
    memset(lengths + LITERAL_SYMBOLS, 5, DISTANCE_SYMBOLS);
    return read_coded(inflater, lengths, LITERAL_SYMBOLS, DISTANCE_SYMBOLS);
}

static bool read_lengths(Inflater *inflater, const Code *code, uint8_t *lengths, unsigned count)
{
    for (unsigned done = 0; done < count;) {
        const unsigned symbol = read_symbol(inflater, code);
        uint8_t length = 0;
        unsigned repeats = 1;
        if (symbol < 16) {
            length = (uint8_t)symbol;
        } else if (symbol == 16 && done > 0) {
            length = lengths[done - 1];
            repeats = 3 + read_bits(inflater, 2);
        } else if (symbol == 17) {
            repeats = 3 + read_bits(inflater, 3);
        } else if (symbol == 18) {
            repeats = 11 + read_bits(inflater, 7);
        } else {
            return false;
        }
        if (repeats > count - done)
            return false;
        memset(lengths + done, length, repeats);
        done += repeats;
    }
    return true;
}

static bool read_dynamic_block(Inflater *inflater)
{
    static const uint8_t order[LENGTH_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                  11, 4,  12, 3, 13, 2, 14, 1, 15};
    const unsigned literal_count = 257 + read_bits(inflater, 5);
    const unsigned distance_count = 1 + read_bits(inflater, 5);
    const unsigned length_count = 4 + read_bits(inflater, 4);
    uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS] = {0};
    for (unsigned i = 0; i < length_count; i++)
        lengths[order[i]] = (uint8_t)read_bits(inflater, 3);
    const Code code = make_code(lengths, LENGTH_SYMBOLS);
    if (!read_lengths(inflater, &code, lengths, literal_count + distance_count))
        return false;
    return read_coded(inflater, lengths, literal_count, distance_count);
}

static bool read_block(Inflater *inflater)
{
    switch (read_bits(inflater, 2)) {
    case 0:
        return read_stored_block(inflater);
    case 1:
        return read_fixed_block(inflater);
    case 2:
        return read_dynamic_block(inflater);
    default:
        return false;
    }
}

bool vmq_inflate(const uint8_t *stream, size_t stream_size, uint8_t *bytes, size_t size)
{
    Inflater inflater = {.input = {stream, stream_size, false}, .output = bytes, .size = size};
    vmq_dwarf_take(&inflater.input, ZLIB_HEADER_SIZE);
    for (bool is_last = false; !is_last;) {
        is_last = read_bits(&inflater, 1);
        if (!read_block(&inflater) || inflater.input.is_broken)
            return false;
    }
    return inflater.done == size;
}
