/* Fetches each object from the guest, and asks the host for its lines. */
#include "src/harness/power/record/call-sites.h"

#include "src/harness/power/record/source-lines.h"
#include "src/session/files/transfer.h"

/* Of the programs and libraries with line numbers, only so many are fetched. */
#define MOST_OBJECTS 8
#define MOST_OBJECT_SIZE (256 * VMQ_MIB)
#define MOST_SITES 4096

typedef struct {
    GHashTable *known; /* a set of addresses */
    GArray *new;       /* guint64: those of them that have not been looked up */
} Object;

struct VmqCallSites {
    GHashTable *objects; /* by their paths in the guest */
    GString *records;
};

static void free_object(gpointer data)
{
    Object *object = data;
    g_hash_table_unref(object->known);
    g_array_unref(object->new);
    g_free(object);
}

VmqCallSites *vmq_call_sites_new(void)
{
    VmqCallSites *sites = g_new(VmqCallSites, 1);
    *sites = (VmqCallSites){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_object),
                            g_string_new(NULL)};
    return sites;
}

void vmq_call_sites_free(VmqCallSites *sites)
{
    g_hash_table_unref(sites->objects);
    g_string_free(sites->records, TRUE);
    g_free(sites);
}

void vmq_call_sites_add(VmqCallSites *sites, VmqCallSite site)
{
    Object *object = g_hash_table_lookup(sites->objects, site.object);
    if (!object && *site.object && g_hash_table_size(sites->objects) < MOST_OBJECTS) {
        object = g_new(Object, 1);
        *object = (Object){g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
                           g_array_new(FALSE, FALSE, sizeof(guint64))};
        g_hash_table_insert(sites->objects, g_strdup(site.object), object);
    }
    if (object && g_hash_table_size(object->known) < MOST_SITES &&
        g_hash_table_add(object->known, g_memdup2(&site.address, sizeof site.address)))
        g_array_append_val(object->new, site.address);
}

static gboolean find_sources_in(VmqGuest *guest, GString *records, const char *object, const GArray *sites,
                                gint64 deadline, GError **error)
{
    g_autoptr(GBytes) contents = vmq_guest_read(guest, object, MOST_OBJECT_SIZE, deadline, error);
    if (!contents)
        return FALSE;
    g_autofree char *copy = vmq_machine_path(guest->machine, "object");
    if (!vmq_file_write(copy, g_bytes_get_data(contents, NULL), (gssize)g_bytes_get_size(contents), error))
        return FALSE;
    const guint count = sites->len;
    const guint64 *addresses = &g_array_index(sites, guint64, 0);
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

gboolean vmq_call_sites_resolve(VmqCallSites *sites, VmqGuest *guest, gint64 deadline, GError **error)
{
    gboolean is_whole = TRUE;
    GHashTableIter objects;
    g_hash_table_iter_init(&objects, sites->objects);
    for (gpointer path = NULL, object = NULL; g_hash_table_iter_next(&objects, &path, &object);) {
        GArray *addresses = ((Object *)object)->new;
        if (addresses->len &&
            !find_sources_in(guest, sites->records, path, addresses, deadline, is_whole ? error : NULL))
            is_whole = FALSE;
        g_array_set_size(addresses, 0);
    }
    return is_whole;
}

const char *vmq_call_sites_records(const VmqCallSites *sites)
{
    return sites->records->str;
}
