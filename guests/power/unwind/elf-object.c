/* Reads the headers and sections of 64-bit ELF files. */
#include "guests/power/unwind/elf-object.h"

#include "guests/agent/memory.h"
#include "guests/power/unwind/inflate.h"
#include "guests/power/unwind/line-ranges.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* The guest's memory is the workload's. */
    MOST_SECTION_BYTES = 32 << 20,
};

struct VmqElfObject {
    struct stat status;
    Elf64_Phdr *segments;
    size_t segment_count;
    VmqRanges lines;
    Elf64_Shdr eh_frame;
    bool is_cfi_read;
    VmqCfi cfi;
    VmqElfObject *next;
};

static VmqElfObject *objects;

static bool is_runtime(const char *path)
{
    static const char *const prefixes[] = {"libc.so",    "libc-2.",   "libpthread",   "ld-linux",
                                           "ld-2.",      "ld-musl-",  "libstdc++.so", "libc++.so",
                                           "libasan.so", "libtsan.so"};
    const char *name = basename(path);
    for (size_t i = 0; i < VMQ_COUNT(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* An inode's number alone may be that of a program that has since been built again. */
static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino && one->st_size == other->st_size &&
           one->st_ctim.tv_sec == other->st_ctim.tv_sec && one->st_ctim.tv_nsec == other->st_ctim.tv_nsec;
}

/* A new time of access would be a write that the workload has not made. */
static int open_object(const VmqElfObject *object, const char *path)
{
    const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
    int fd = open(path, flags | O_NOATIME);
    if (fd < 0 && errno == EPERM)
        fd = open(path, flags);
    if (fd < 0)
        return -1;
    struct stat status;
    if (fstat(fd, &status) == 0 && is_same_file(&status, &object->status))
        return fd;
    close(fd);
    return -1;
}

/* Those bytes and a NUL, or NULL. The caller frees them. */
static void *read_part(int fd, uint64_t offset, uint64_t size)
{
    if (size == 0 || size > MOST_SECTION_BYTES)
        return NULL;
    void *bytes = calloc(size + 1, 1);
    if (bytes && pread(fd, bytes, size, (off_t)offset) == (ssize_t)size)
        return bytes;
    free(bytes);
    return NULL;
}

static void read_compressed_lines(VmqElfObject *object, const uint8_t *section, size_t size)
{
    Elf64_Chdr header;
    if (size < sizeof header)
        return;
    memcpy(&header, section, sizeof header);
    if (header.ch_type != ELFCOMPRESS_ZLIB || header.ch_size > MOST_SECTION_BYTES)
        return;
    uint8_t *bytes = malloc(header.ch_size);
    if (bytes && vmq_inflate(section + sizeof header, size - sizeof header, bytes, header.ch_size))
        vmq_line_ranges_read(bytes, header.ch_size, &object->lines);
    free(bytes);
}

static void read_lines(VmqElfObject *object, int fd, const Elf64_Shdr *section)
{
    uint8_t *bytes = read_part(fd, section->sh_offset, section->sh_size);
    if (!bytes)
        return;
    if (section->sh_flags & SHF_COMPRESSED)
        read_compressed_lines(object, bytes, section->sh_size);
    else
        vmq_line_ranges_read(bytes, section->sh_size, &object->lines);
    free(bytes);
}

static void read_sections(VmqElfObject *object, int fd, const Elf64_Ehdr *header, bool wants_lines)
{
    Elf64_Shdr *sections = read_part(fd, header->e_shoff, header->e_shnum * sizeof *sections);
    if (!sections)
        return;
    const Elf64_Shdr *strings = &sections[header->e_shstrndx];
    char *names = read_part(fd, strings->sh_offset, strings->sh_size);
    for (const Elf64_Shdr *section = sections; names && section < sections + header->e_shnum; section++) {
        if (section->sh_name >= strings->sh_size || section->sh_type == SHT_NOBITS)
            continue;
        const char *name = names + section->sh_name;
        if (strcmp(name, ".eh_frame") == 0)
            object->eh_frame = *section;
        else if (wants_lines && strcmp(name, ".debug_line") == 0)
            read_lines(object, fd, section);
    }
    free(names);
    free(sections);
}

static bool read_header(int fd, Elf64_Ehdr *header)
{
    if (pread(fd, header, sizeof *header, 0) != sizeof *header)
        return false;
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64 &&
           header->e_phentsize == sizeof(Elf64_Phdr) && header->e_shentsize == sizeof(Elf64_Shdr) &&
           header->e_shstrndx < header->e_shnum;
}

static void read_object(VmqElfObject *object, const char *path)
{
    const int fd = open_object(object, path);
    if (fd < 0)
        return;
    Elf64_Ehdr header;
    if (read_header(fd, &header)) {
        object->segments = read_part(fd, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
        object->segment_count = object->segments ? header.e_phnum : 0;
        read_sections(object, fd, &header, !is_runtime(path));
    }
    close(fd);
}

VmqElfObject *vmq_elf_object_obtain(const char *path, ino_t inode)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_ino != inode)
        return NULL;
    for (VmqElfObject *object = objects; object; object = object->next)
        if (is_same_file(&object->status, &status))
            return object;
    VmqElfObject *object = VMQ_NEW(VmqElfObject, 1);
    *object = (VmqElfObject){.status = status, .next = objects};
    objects = object;
    read_object(object, path);
    return object;
}

bool vmq_elf_object_has_lines(const VmqElfObject *object)
{
    return object->lines.count > 0;
}

bool vmq_elf_object_has_line_at(const VmqElfObject *object, uint64_t address)
{
    return vmq_ranges_find(&object->lines, address) != NULL;
}

bool vmq_elf_object_locate(const VmqElfObject *object, uint64_t offset, uint64_t *address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz) {
            *address = segment->p_vaddr + (offset - segment->p_offset);
            return true;
        }
    }
    return false;
}

const VmqCfi *vmq_elf_object_cfi(VmqElfObject *object, const char *path)
{
    if (object->is_cfi_read)
        return &object->cfi;
    const int fd = open_object(object, path);
    if (fd < 0)
        return &object->cfi;
    const Elf64_Shdr *section = &object->eh_frame;
    const uint8_t *bytes = read_part(fd, section->sh_offset, section->sh_size);
    close(fd);
    object->is_cfi_read = true;
    if (bytes) {
        object->cfi = (VmqCfi){.bytes = bytes, .size = section->sh_size, .address = section->sh_addr};
        vmq_cfi_index(&object->cfi);
    }
    return &object->cfi;
}
