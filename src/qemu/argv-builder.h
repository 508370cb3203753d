/* A command line of QEMU in the making, to which each family of devices adds its words.
 *
 * Paths and users' text stand only in JSON arguments, as whole words, or through vmq_argv_escape, so that no
 * comma or colon in them has a meaning. */
#pragma once

#include "src/qemu/launch-spec.h"

typedef struct {
    const VmqLaunch *launch;
    const VmqMachineOptions *options;
    const VmqHardware *hardware;
    VmqBoard board;
    GStrvBuilder *words;
    guint boot_index; /* the next device's place in the boot order */
    guint ata_slots;  /* how many are taken */
} VmqArgv;

/* Each adds two words: @option and its value. */
void vmq_argv_add(VmqArgv *b, const char *option, const char *format, ...) G_GNUC_PRINTF(3, 4);
void vmq_argv_add_json(VmqArgv *b, const char *option, JsonObject *value);

/* The file @path, in @format, as the block node @node. */
void vmq_argv_add_block_node(VmqArgv *b, const char *node, const char *format, const char *path,
                             gboolean read_only);

/* The options of a node that is the supervisor's end of the logged disk @number. The caller frees them. */
JsonObject *vmq_argv_logged_disk(guint number);

/* Adds the raw disk @node if a power test logs it, and says whether it has. */
gboolean vmq_argv_add_logged_raw(VmqArgv *b, const char *node);

/* @text as one value among an option's commas. The caller frees it. */
char *vmq_argv_escape(const char *text);
