/* Parses a trace's records. They come from a guest or from a replay, so none is trusted. */
#include "src/harness/power/trace/trace.h"

#include "src/base/error.h"

#include <string.h>

static const char *const call_names[] = {VMQ_FS_CALLS(VMQ_FS_CALL_WORD)};
static const char *const unfollowed_names[] = {"outside", "async", "foreign", "thread", "kernel"};
G_STATIC_ASSERT(G_N_ELEMENTS(unfollowed_names) == VMQ_UNFOLLOWED_COUNT);

#define ERROR_WORD(name) #name,
#define ERROR_NOTE(name) "failed with " #name,
static const char *const error_names[] = {"short", VMQ_FS_ERRORS(ERROR_WORD)};
static const char *const error_notes[] = {"wrote only a part", VMQ_FS_ERRORS(ERROR_NOTE)};

typedef struct {
    VmqFsTrace *trace;
    guint cut;
    guint last_cut;
    guint promises;
    VmqListing *listing; /* the one that entries go into */
    GHashTable *sources; /* from a site, as its two words, to its line */
    const char *error;   /* the note for the next call, or NULL */
    guint placed;        /* how many calls have had a mark after them */
} Parser;

const char *vmq_fs_call_name(VmqFsCallKind kind)
{
    g_return_val_if_fail(kind < G_N_ELEMENTS(call_names), NULL);
    return call_names[kind];
}

gboolean vmq_fs_call_is_sync(VmqFsCallKind kind)
{
    return kind == VMQ_FS_FSYNC || kind == VMQ_FS_FDATASYNC || kind == VMQ_FS_MSYNC || kind == VMQ_FS_SYNC;
}

gboolean vmq_fs_call_changes_contents(VmqFsCallKind kind)
{
    return kind == VMQ_FS_WRITE || kind == VMQ_FS_TRUNCATE || kind == VMQ_FS_FALLOCATE || kind == VMQ_FS_MMAP;
}

const char *vmq_fs_call_target(const VmqFsCall *call)
{
    return *call->new_path ? call->new_path : call->path;
}

static void append_without_hex(GString *text, const char *path)
{
    for (; *path; path++)
        if (!g_ascii_isxdigit(*path))
            g_string_append_c(text, *path);
}

char *vmq_fs_call_pattern(const VmqFsCall *call)
{
    GString *pattern = g_string_new(NULL);
    g_string_printf(pattern, "%s %s %s ", call->program, call_names[call->kind],
                    call->source ? call->source : "");
    append_without_hex(pattern, call->path);
    append_without_hex(pattern, call->new_path);
    return g_string_free(pattern, FALSE);
}

static guint read_choice(VmqWords *words, const char *const *names, guint count)
{
    const char *word = vmq_words_text(words);
    for (guint i = 0; i < count; i++)
        if (g_str_equal(word, names[i]))
            return i;
    words->is_damaged = TRUE;
    return 0;
}

static guint read_count(VmqWords *words, guint least, guint most)
{
    const guint64 number = vmq_words_number(words);
    if (number >= least && number <= most)
        return (guint)number;
    words->is_damaged = TRUE;
    return least;
}

static VmqCallSite read_call(VmqWords *words, VmqFsCall *call)
{
    call->kind = read_choice(words, call_names, G_N_ELEMENTS(call_names));
    call->program = vmq_words_text(words);
    call->path = vmq_words_text(words);
    call->new_path = vmq_words_text(words);
    call->inode = vmq_words_number(words);
    call->size = vmq_words_number(words);
    call->offset = vmq_words_number(words);
    call->length = vmq_words_number(words);
    call->hashed = read_count(words, 0, VMQ_POWER_MOST_HASHED);
    call->hash = vmq_words_number(words);
    call->is_synchronous = vmq_words_number(words) != 0;
    VmqCallSite site = {.object = vmq_words_text(words)};
    site.address = vmq_words_number(words);
    return site;
}

VmqCallSite vmq_fs_trace_read_site(VmqWords *words)
{
    VmqFsCall call = {0};
    return read_call(words, &call);
}

static char *name_site(VmqCallSite site)
{
    return g_strdup_printf("%" G_GUINT64_FORMAT " %s", site.address, site.object);
}

static const char *keep(const Parser *parser, const char *text)
{
    return g_string_chunk_insert_const(parser->trace->texts, text);
}

static void take_call(Parser *parser, VmqWords *words)
{
    VmqFsCall call = {.cut = parser->cut, .next_cut = parser->cut, .promises = parser->promises};
    g_autofree char *site = name_site(read_call(words, &call));
    call.program = keep(parser, call.program);
    call.path = keep(parser, call.path);
    call.new_path = keep(parser, call.new_path);
    call.source = g_hash_table_lookup(parser->sources, site);
    const char *error = g_steal_pointer(&parser->error);
    const gboolean is_short = error == error_notes[0];
    if (!error || is_short)
        g_array_append_val(parser->trace->calls, call);
    const VmqFailedCall failure = {call, error, is_short, parser->trace->calls->len};
    if (error)
        g_array_append_val(parser->trace->failures, failure);
}

static void take_mark(Parser *parser, VmqWords *words)
{
    parser->cut = read_count(words, parser->cut, parser->last_cut);
    for (; parser->placed < parser->trace->calls->len; parser->placed++)
        g_array_index(parser->trace->calls, VmqFsCall, parser->placed).next_cut = parser->cut;
}

static void take_source(Parser *parser, VmqWords *words)
{
    VmqCallSite site = {.object = vmq_words_text(words)};
    site.address = vmq_words_number(words);
    g_hash_table_replace(parser->sources, name_site(site), (gpointer)keep(parser, vmq_words_text(words)));
}

static void take_version(Parser *parser)
{
    const VmqVersion version = {parser->promises, vmq_listing_new()};
    g_array_append_val(parser->trace->versions, version);
    parser->listing = version.files;
}

static void take_unfollowed(Parser *parser, VmqWords *words)
{
    const char **program =
        &parser->trace->unfollowed[read_choice(words, unfollowed_names, VMQ_UNFOLLOWED_COUNT)];
    if (!*program || !**program)
        *program = keep(parser, vmq_words_text(words));
}

/* In a replay of format 1, a number may follow, which nothing needs. */
static void take_end(Parser *parser)
{
    parser->trace->has_ended = TRUE;
    parser->trace->end = parser->cut;
}

static void take_record(Parser *parser, VmqWords *words)
{
    const char *kind = vmq_words_text(words);
    if (g_str_equal(kind, "call"))
        take_call(parser, words);
    else if (g_str_equal(kind, "at"))
        take_mark(parser, words);
    else if (g_str_equal(kind, "error"))
        parser->error = error_notes[read_choice(words, error_names, G_N_ELEMENTS(error_names))];
    else if (g_str_equal(kind, "classes"))
        parser->trace->classes = read_count(words, 0, VMQ_POWER_CLASSES);
    else if (g_str_equal(kind, "promises"))
        parser->promises = read_count(words, parser->promises, G_MAXUINT);
    else if (g_str_equal(kind, "entry"))
        vmq_listing_add(parser->listing, words);
    else if (g_str_equal(kind, "start"))
        parser->listing = parser->trace->start;
    else if (g_str_equal(kind, "version"))
        take_version(parser);
    else if (g_str_equal(kind, "source"))
        take_source(parser, words);
    else if (g_str_equal(kind, "unfollowed"))
        take_unfollowed(parser, words);
    else if (g_str_equal(kind, "end"))
        take_end(parser);
    else
        words->is_damaged = TRUE;
}

static void clear_version(gpointer version)
{
    g_hash_table_unref(((VmqVersion *)version)->files);
}

VmqFsTrace *vmq_fs_trace_parse(const char *text, guint first, guint last, GError **error)
{
    g_return_val_if_fail(text && first <= last, NULL);
    g_autoptr(VmqFsTrace) trace = g_new(VmqFsTrace, 1);
    *trace = (VmqFsTrace){.calls = g_array_new(FALSE, FALSE, sizeof(VmqFsCall)),
                          .start = vmq_listing_new(),
                          .versions = g_array_new(FALSE, FALSE, sizeof(VmqVersion)),
                          .failures = g_array_new(FALSE, FALSE, sizeof(VmqFailedCall)),
                          .texts = g_string_chunk_new(4096)};
    g_array_set_clear_func(trace->versions, clear_version);
    g_autoptr(GHashTable) sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Parser parser = {
        .trace = trace, .cut = first, .last_cut = last, .listing = trace->start, .sources = sources};
    for (guint number = 1; *text; number++) {
        const char *end = strchrnul(text, '\n');
        g_autofree char *line = g_strndup(text, end - text);
        VmqWords words = {.rest = line};
        take_record(&parser, &words);
        if (words.is_damaged) {
            vmq_fail(error, VMQ_ERROR_RECORD_DAMAGED, "line %u of the workload's trace is damaged", number);
            return NULL;
        }
        text = *end ? end + 1 : end;
    }
    return g_steal_pointer(&trace);
}

void vmq_fs_trace_free(VmqFsTrace *trace)
{
    g_array_unref(trace->calls);
    g_hash_table_unref(trace->start);
    g_array_unref(trace->versions);
    g_array_unref(trace->failures);
    g_string_chunk_free(trace->texts);
    g_free(trace);
}
