/* Crash states and write logs, as the short texts of a replay's record. */
#include "src/harness/power/replay/replay-format.h"

#include "src/base/units.h"

#include <string.h>

char *vmq_replay_path(const char *dir, guint number, const char *name)
{
    return number ? g_strdup_printf("%s/%u-%s", dir, number, name) : vmq_path(dir, name);
}

char *vmq_replay_format_state(const VmqCrashState *state)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u:", state->cut);
    for (guint i = 0; i < state->count; i++) {
        if (state->lost[i] && (i == 0 || !state->lost[i - 1]))
            g_string_append_printf(text, "%s%u-", text->str[text->len - 1] == ':' ? "" : ",", i);
        if (state->lost[i] && (i + 1 == state->count || !state->lost[i + 1]))
            g_string_append_printf(text, "%u", i);
    }
    return g_string_free(text, FALSE);
}

/* Marks the pieces from @first to @last as lost. @last may be NULL. */
static gboolean lose_range(VmqCrashState *state, const char *first, const char *last)
{
    if (!last || !state->count)
        return FALSE;
    guint64 from = 0;
    if (!vmq_parse_count(first, 0, state->count - 1, &from, NULL))
        return FALSE;
    guint64 to = 0;
    if (!vmq_parse_count(last, from, state->count - 1, &to, NULL))
        return FALSE;
    memset(state->lost + from, 1, to - from + 1);
    return TRUE;
}

VmqCrashState *vmq_replay_parse_state(const VmqCrashModel *model, const char *text)
{
    g_auto(GStrv) numbers = g_strsplit_set(text, ":,-", -1);
    if (!numbers[0])
        return NULL;
    guint64 cut = 0;
    if (!vmq_parse_count(numbers[0], model->first, model->log->count, &cut, NULL))
        return NULL;
    g_autofree VmqCrashState *state = vmq_crash_state_new(model, (guint)cut, FALSE);
    for (char **pair = numbers + 1; pair[0] && *pair[0]; pair += 2)
        if (!lose_range(state, pair[0], pair[1]))
            return NULL;
    return g_steal_pointer(&state);
}

char *vmq_replay_fingerprint(const VmqCrashModel *model)
{
    guint64 sum = 0;
    for (guint64 i = 0; i < model->hashes_at[model->log->count]; i++)
        sum = sum * 31 + model->fresh[i];
    return g_strdup_printf("%u:%016" G_GINT64_MODIFIER "x", model->log->count, sum);
}
