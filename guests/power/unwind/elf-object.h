/* The programs and libraries that tracees have mapped. No file stays open or mapped, since that would keep
 * a file of the disk under test from being freed. */
#pragma once

#include "guests/power/unwind/cfi.h"

#include <sys/types.h>

typedef struct VmqElfObject VmqElfObject;

/* The object at @path, which is read once and kept. NULL if the file there is not @inode. One that is no
 * ELF file, or a damaged one, has neither lines nor frames. */
VmqElfObject *vmq_elf_object_obtain(const char *path, ino_t inode);

/* The C library and other runtimes count as having no line numbers. So does an object with too many
 * to read, or whose compression is not zlib. */
bool vmq_elf_object_has_lines(const VmqElfObject *object);
bool vmq_elf_object_has_line_at(const VmqElfObject *object, uint64_t address);

/* The address, as the file counts them, of the code at @offset in it. */
bool vmq_elf_object_locate(const VmqElfObject *object, uint64_t offset, uint64_t *address);

/* Its call frame information, which may be empty. The first call reads it from @path. */
const VmqCfi *vmq_elf_object_cfi(VmqElfObject *object, const char *path);
