/* Asks addr2line for source lines, and picks from its answers. */
#include "src/harness/power/record/source-lines.h"

#include "src/base/spawn.h"

#include <string.h>

/* As addr2line repeats it, above the places of each address. */
#define ADDRESS_FORMAT "0x%016" G_GINT64_MODIFIER "x"

static gboolean is_system_source(const char *path)
{
    static const char *const patterns[] = {
        "*/usr/include/*", "/usr/*/include/*", "*/include/c++/*",
        "/rustc/*",        "*/sysdeps/*", /* glibc's system calls, where a static program has their lines */
    };
    g_autofree char *canonical = g_canonicalize_filename(path, "/");
    for (gsize i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], canonical))
            return TRUE;
    return FALSE;
}

static gboolean is_printable(const char *text)
{
    if (!g_utf8_validate(text, -1, NULL))
        return FALSE;
    for (; *text; text = g_utf8_next_char(text))
        if (!g_unichar_isprint(g_utf8_get_char(text)))
            return FALSE;
    return TRUE;
}

/* @answer is "PATH:LINE", perhaps with a remark after it. NULL if it is in a system header. */
static char *parse_place(const char *answer)
{
    const char *colon = strrchr(answer, ':');
    if (!colon)
        return g_strdup("");
    g_autofree char *path = g_strndup(answer, colon - answer);
    if (is_system_source(path))
        return NULL;
    g_autofree char *name = g_path_get_basename(path);
    const guint64 line = g_ascii_strtoull(colon + 1, NULL, 10);
    if (line == 0 || g_str_equal(name, "??") || !is_printable(name))
        return g_strdup("");
    return g_strdup_printf("%s:%" G_GUINT64_FORMAT, name, line);
}

static gboolean is_heading(const char *line)
{
    return g_str_has_prefix(line, "0x") && !strchr(line, ':');
}

/* Moves @cursor past the lines about @address, whose places go from the innermost outward. */
static char *take_place(char *const **cursor, guint64 address)
{
    g_autofree char *heading = g_strdup_printf(ADDRESS_FORMAT, address);
    char *const *line = *cursor;
    if (g_strcmp0(*line, heading) != 0)
        return g_strdup("");
    char *place = NULL;
    for (line++; *line && !is_heading(*line); line++)
        if (!place)
            place = parse_place(*line);
    *cursor = line;
    return place ? place : g_strdup("");
}

static char *run_addr2line(const char *object, const guint64 *addresses, guint count, GError **error)
{
    GString *questions = g_string_new(NULL);
    for (guint i = 0; i < count; i++)
        g_string_append_printf(questions, ADDRESS_FORMAT "\n", addresses[i]);
    g_autoptr(GBytes) input = g_string_free_to_bytes(questions);
    g_autofree char *exe = g_strconcat("--exe=", object, NULL);
    const char *const argv[] = {"addr2line", "--addresses", "--inlines", exe, NULL};
    /* A guest's file must not make the host ask a server for more. */
    const char *const env[] = {"DEBUGINFOD_URLS", "LC_ALL=C", NULL};
    const VmqSpawnOptions options = {.env = env, .input = input, .patience = VMQ_SPAWN_SHORT_PATIENCE};
    g_autofree char *output = NULL;
    if (!vmq_spawn_run(argv, &options, &output, error))
        return NULL;
    return g_steal_pointer(&output);
}

GStrv vmq_source_lines_find(const char *object, const guint64 *addresses, guint count, GError **error)
{
    g_return_val_if_fail(object != NULL, NULL);
    g_return_val_if_fail(addresses != NULL || count == 0, NULL);
    if (count == 0)
        return g_new0(char *, 1);
    g_autofree char *output = run_addr2line(object, addresses, count, error);
    if (!output)
        return NULL;
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    char *const *cursor = lines;
    GStrv places = g_new0(char *, (gsize)count + 1);
    for (guint i = 0; i < count; i++)
        places[i] = take_place(&cursor, addresses[i]);
    return places;
}
