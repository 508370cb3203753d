/* Decompresses zlib streams, as in compressed debug sections. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* True if @stream, which need not be trusted, gives exactly @size bytes. Its checksum is not read. */
bool vmq_inflate(const uint8_t *stream, size_t stream_size, uint8_t *bytes, size_t size);
