/* Fetches each object from the guest, and asks the host for its lines. */
#include "src/harness/power/record/call-sites.h"

#include "src/harness/power/record/source-lines.h"
#include "src/session/files/transfer.h"

/* Of the programs and libraries with line numbers, only so many are fetched. */
#define MOST_OBJECTS 8
#define MOST_OBJECT_SIZE (256 * VMQ_MIB)
#define MOST_SITES 4096

VmqCallSites *vmq_call_sites_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
}

void vmq_call_sites_add(VmqCallSites *sites, VmqCallSite site)
{
    GHashTable *addresses = g_hash_table_lookup(sites, site.object);
    if (!addresses && *site.object && g_hash_table_size(sites) < MOST_OBJECTS) {
        addresses = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
        g_hash_table_insert(sites, g_strdup(site.object), addresses);
    }
    if (addresses && g_hash_table_size(addresses) < MOST_SITES)
        g_hash_table_add(addresses, g_memdup2(&site.address, sizeof site.address));
}

static gboolean find_sources_in(VmqGuest *guest, GString *records, const char *object, GHashTable *sites,
                                gint64 deadline, GError **error)
{
    g_autoptr(GBytes) contents = vmq_guest_read(guest, object, MOST_OBJECT_SIZE, deadline, error);
    if (!contents)
        return FALSE;
    g_autofree char *copy = vmq_machine_path(guest->machine, "object");
    if (!vmq_file_write(copy, g_bytes_get_data(contents, NULL), (gssize)g_bytes_get_size(contents), error))
        return FALSE;
    guint count = 0;
    g_autofree gpointer *keys = g_hash_table_get_keys_as_array(sites, &count);
    g_autofree guint64 *addresses = g_new(guint64, count);
    for (guint i = 0; i < count; i++)
        addresses[i] = *(const guint64 *)keys[i];
    g_auto(GStrv) lines = vmq_source_lines_find(copy, addresses, count, error);
    for (guint i = 0; lines && i < count && lines[i]; i++) {
        if (!*lines[i])
            continue;
        g_string_append(records, "source");
        vmq_words_append(records, object);
        g_string_append_printf(records, " %" G_GUINT64_FORMAT, addresses[i]);
        vmq_words_append(records, lines[i]);
        g_string_append_c(records, '\n');
    }
    return lines != NULL;
}

gboolean vmq_call_sites_resolve(VmqCallSites *sites, VmqGuest *guest, GString *records, gint64 deadline,
                                GError **error)
{
    gboolean is_whole = TRUE;
    GHashTableIter objects;
    g_hash_table_iter_init(&objects, sites);
    for (gpointer object = NULL, addresses = NULL; g_hash_table_iter_next(&objects, &object, &addresses);)
        if (!find_sources_in(guest, records, object, addresses, deadline, is_whole ? error : NULL))
            is_whole = FALSE;
    return is_whole;
}
