/* The source lines of addresses in a guest's program or library. */
#pragma once

#include <glib.h>

/* For each of the @count @addresses, as the ELF file at @object counts them, a place like "save.c:17", or ""
 * if it is unknown. For inlined code it is the first place outward that is not in a system header. @object
 * need not be trusted: the places are printable UTF-8. Fails as vmq_spawn_run() does, for addr2line. The
 * caller frees the result. */
GStrv vmq_source_lines_find(const char *object, const guint64 *addresses, guint count, GError **error);
