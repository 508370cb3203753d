/* Holds what became of one crash state. */
#include "src/harness/power/check/check.h"

#include "src/harness/power/trace/atomic.h"
#include "src/harness/result.h"

#include <string.h>

VmqPowerCheck *vmq_power_check_new(const char *id, const VmqRecording *recording, VmqCrashState *state)
{
    VmqPowerCheck *check = g_new(VmqPowerCheck, 1);
    *check = (VmqPowerCheck){.id = g_strdup(id),
                             .recording = recording,
                             .state = state,
                             .promises_cut = state->cut,
                             .output = g_string_new(NULL)};
    return check;
}

void vmq_power_check_free(VmqPowerCheck *check)
{
    g_free(check->id);
    g_free(check->state);
    g_clear_error(&check->error);
    g_string_free(check->output, TRUE);
    g_clear_pointer(&check->diagnosis, vmq_diagnosis_unref);
    g_free(check);
}

gboolean vmq_power_check_has_failed(const VmqPowerCheck *check)
{
    return check->error && vmq_result_reason(check->error);
}

gboolean vmq_power_check_has_passed(const VmqPowerCheck *check)
{
    return check->done && !check->error;
}

gboolean vmq_power_checks_have_passed(const GPtrArray *checks, guint from, guint to)
{
    for (guint i = from; i < to; i++)
        if (!vmq_power_check_has_passed(checks->pdata[i]))
            return FALSE;
    return TRUE;
}

void vmq_power_check_reset(VmqPowerCheck *check)
{
    check->done = FALSE;
    check->is_suspect = FALSE;
    check->culprit = NULL;
    g_clear_error(&check->error);
    g_string_truncate(check->output, 0);
}

guint vmq_power_check_promises(const VmqPowerCheck *check)
{
    return vmq_crash_promises_at(check->recording->promise_cuts, check->promises_cut);
}

const char *vmq_power_check_noun(const VmqPowerCheck *check)
{
    return vmq_recording_has_fault(check->recording) ? "fault" : "cut";
}

static const char *next_line(const GString *lines, const char *line)
{
    return (const char *)memchr(line, '\n', lines->str + lines->len - line) + 1;
}

/* How far the promises of a run under a fault have got among those of its origin. It may have left some out.
 * A line that the origin lacks stands for the next one. */
static guint count_in_origin(const VmqRecording *recording)
{
    const GString *own = recording->promised;
    const GString *usual = recording->origin->promised;
    const char *const end = usual->str + usual->len;
    const char *reached = usual->str;
    guint count = 0;
    for (const char *line = own->str; line < own->str + own->len && reached < end;
         line = next_line(own, line)) {
        const gssize length = next_line(own, line) - line;
        const char *match = reached;
        guint skipped = 0;
        for (; match < end && (end - match < length || memcmp(match, line, length) != 0); skipped++)
            match = next_line(usual, match);
        count += match < end ? skipped + 1 : 1;
        reached = next_line(usual, match < end ? match : reached);
    }
    return count;
}

gboolean vmq_power_check_atomic(VmqPowerCheck *check, VmqListing *found, GError **error)
{
    const VmqRecording *recording = check->recording;
    if (!recording->origin)
        return vmq_atomic_check(recording->trace, vmq_power_check_promises(check), found, &check->culprit,
                                error);
    const guint promises =
        recording->first_cut ? vmq_power_check_promises(check) : count_in_origin(recording);
    return vmq_atomic_check(recording->origin->trace, promises, found, &check->culprit, error);
}
