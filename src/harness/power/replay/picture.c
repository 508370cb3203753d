/* Gives each call, promise and request of the disk a slot, in their order, and draws each kind in a lane. */
#include "src/harness/power/replay/picture.h"

#include "images/crash/journal.h"
#include "src/serial/filter.h"

#include <string.h>

/* In the picture's own units. Marks that fall in one column are drawn once, so the page stays small. */
enum {
    LEFT = 110,
    WIDTH = 1000,
    RIGHT = 120,
    TOP = 130, /* for the calls' labels */
    LANE = 40,
    MARK = 26,
    LABEL_SPACING = 17,
    MOST_LABEL_LENGTH = 28,
};

typedef enum {
    LANE_CALLS,
    LANE_PROMISES,
    LANE_DATA,
    LANE_JOURNAL,
    LANE_FLUSHES,
    LANE_PASSED,
    LANE_FAILED,
    N_LANES,
} Lane;

typedef struct {
    GString *out;
    const VmqRecording *recording;
    const VmqCrashState *shown;
    VmqJournal journal;
    guint64 slots;
    guint64 *cut_slots; /* by cut: the slot after its calls and promises */
    gboolean drawn[N_LANES][WIDTH + 1];
    guint next_label; /* the first column with room for one */

    /* What comes next. */
    guint64 slot;
    guint call;
    guint promise;
    const char *promise_text;
    guint writes;
    guint flushes;
} Picture;

void vmq_html_append_text(GString *out, const char *text)
{
    if (!text)
        return;
    g_autofree char *clean = vmq_filter_last_lines(text, strlen(text), 400);
    g_autofree char *escaped = g_markup_escape_text(clean, -1);
    g_string_append(out, escaped);
}

static guint column_of(const Picture *picture, guint64 slot)
{
    return (guint)(slot * WIDTH / MAX(picture->slots, 1));
}

static void draw(Picture *picture, Lane lane, const char *style, guint x, guint width, const char *title)
{
    if (picture->drawn[lane][x] && !g_str_equal(style, "lost"))
        return;
    picture->drawn[lane][x] = TRUE;
    g_string_append_printf(picture->out,
                           "<rect class=\"%s\" x=\"%u\" y=\"%d\" width=\"%u\" height=\"%d\"><title>", style,
                           LEFT + x, TOP + lane * LANE + (LANE - MARK) / 2, width, MARK);
    vmq_html_append_text(picture->out, title);
    g_string_append(picture->out, "</title></rect>\n");
}

static void draw_in_next_slot(Picture *picture, Lane lane, const char *style, const char *title)
{
    const guint x = column_of(picture, picture->slot++);
    const guint span = column_of(picture, picture->slot) - x;
    draw(picture, lane, style, x, span > 2 ? span - 1 : 2, title);
}

static void label_next_slot(Picture *picture, const char *text)
{
    const guint x = (column_of(picture, picture->slot) + column_of(picture, picture->slot + 1)) / 2;
    if (x < picture->next_label)
        return;
    picture->next_label = x + LABEL_SPACING;
    g_autofree char *start = g_strndup(text, MOST_LABEL_LENGTH);
    g_string_append_printf(picture->out, "<text class=\"name\" transform=\"translate(%u %d) rotate(-45)\">",
                           LEFT + x, TOP);
    vmq_html_append_text(picture->out, start);
    g_string_append(picture->out, "</text>\n");
}

static void draw_call(Picture *picture, const VmqFsCall *call)
{
    g_autofree char *label =
        g_strconcat(vmq_fs_call_name(call->kind), " ", vmq_path_under_test(call->path),
                    *call->new_path ? " -> " : "", vmq_path_under_test(call->new_path), NULL);
    g_autofree char *title = g_strjoin(": ", call->program, label, call->source, NULL);
    label_next_slot(picture, label);
    draw_in_next_slot(picture, LANE_CALLS, vmq_fs_call_is_sync(call->kind) ? "sync" : "call", title);
}

static void draw_promises(Picture *picture, guint count)
{
    const GString *promised = picture->recording->promised;
    while (picture->promise < MIN(count, picture->recording->promise_cuts->len)) {
        const char *line = picture->promise_text;
        const char *end = memchr(line, '\n', promised->str + promised->len - line);
        g_autofree char *title =
            g_strdup_printf("promise %u: %.*s", ++picture->promise, (int)MIN(end - line, 200), line);
        draw_in_next_slot(picture, LANE_PROMISES, "promise", title);
        picture->promise_text = end + 1;
    }
}

static void draw_program(Picture *picture, guint cut)
{
    const VmqFsTrace *trace = picture->recording->trace;
    for (; trace && picture->call < trace->calls->len; picture->call++) {
        const VmqFsCall *call = &g_array_index(trace->calls, VmqFsCall, picture->call);
        if (call->cut > cut)
            break;
        draw_promises(picture, call->promises);
        draw_call(picture, call);
    }
    draw_promises(picture, vmq_crash_promises_at(picture->recording->promise_cuts, cut));
}

static void draw_request(Picture *picture, guint index)
{
    const VmqCrashModel *model = picture->recording->model;
    const VmqLogEntry *entry = &model->log->entries[index];
    if (!entry->sectors) {
        g_autofree char *title = g_strdup_printf("flush %u", ++picture->flushes);
        draw_in_next_slot(picture, LANE_FLUSHES, "flush", title);
        return;
    }
    g_autofree char *title = g_strdup_printf(
        "write %u: %" G_GUINT64_FORMAT " bytes at offset %" G_GUINT64_FORMAT " of disk %u", ++picture->writes,
        (guint64)entry->sectors * VMQ_SECTOR_SIZE, entry->sector * VMQ_SECTOR_SIZE, entry->disk + 1);
    draw_in_next_slot(picture,
                      vmq_journal_has(&picture->journal, model->log, entry) ? LANE_JOURNAL : LANE_DATA,
                      vmq_crash_count_lost(model, picture->shown, index) > 0 ? "lost" : "write", title);
}

static void draw_checks(Picture *picture, const GPtrArray *checks)
{
    for (guint i = 0; i < checks->len; i++) {
        const VmqPowerCheck *check = checks->pdata[i];
        if (check->recording != picture->recording)
            continue;
        g_autofree char *title = g_strconcat("cut ", check->id, NULL);
        const guint x = column_of(picture, picture->cut_slots[check->state->cut]);
        if (vmq_power_check_has_passed(check))
            draw(picture, LANE_PASSED, "pass", MAX(x, 2) - 2, 3, title);
        else if (vmq_power_check_has_failed(check))
            draw(picture, LANE_FAILED, "fail", MAX(x, 2) - 2, 3, title);
    }
}

/* A line through all lanes, with its label on the @row below them. */
static void draw_line(const Picture *picture, const char *style, guint cut, int row, const char *label)
{
    const guint x = LEFT + column_of(picture, picture->cut_slots[cut]);
    const int length = N_LANES * LANE + 4 + row * 16;
    g_string_append_printf(picture->out, "<g class=\"%s\"><path d=\"M%u %dv%d\"/><text x=\"%u\" y=\"%d\">",
                           style, x, TOP, length, x, TOP + length + 13);
    vmq_html_append_text(picture->out, label);
    g_string_append(picture->out, "</text></g>\n");
}

static void draw_lanes(GString *out)
{
    static const char *const names[N_LANES] = {"calls",   "promises",    "data",       "journal",
                                               "flushes", "cuts passed", "cuts failed"};
    for (int lane = 0; lane < N_LANES; lane++)
        g_string_append_printf(out, "<text x=\"0\" y=\"%d\">%s</text><path class=\"rule\" d=\"M0 %dh%d\"/>\n",
                               TOP + lane * LANE + LANE / 2 + 5, names[lane], TOP + (lane + 1) * LANE,
                               LEFT + WIDTH);
}

void vmq_power_append_picture(GString *out, const GPtrArray *checks, const VmqPowerCheck *shown)
{
    const VmqRecording *recording = shown->recording;
    const VmqCrashModel *model = recording->model;
    const guint calls = recording->trace ? recording->trace->calls->len : 0;
    g_autofree guint64 *cut_slots = g_new0(guint64, model->log->count + 1);
    g_autofree Picture *picture = g_new(Picture, 1);
    *picture =
        (Picture){.out = out,
                  .recording = recording,
                  .shown = shown->state,
                  .journal = vmq_journal_find(model->log, model->first),
                  .slots = (guint64)model->log->count - model->first + calls + recording->promise_cuts->len,
                  .cut_slots = cut_slots,
                  .promise_text = recording->promised->str};
    g_string_append_printf(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"timeline\">\n",
                           LEFT + WIDTH + RIGHT, TOP + N_LANES * LANE + 40);
    draw_lanes(out);
    for (guint cut = model->first; cut <= model->log->count; cut++) {
        draw_program(picture, cut);
        cut_slots[cut] = picture->slot;
        if (cut < model->log->count)
            draw_request(picture, cut);
    }
    draw_checks(picture, checks);
    if (recording->trace && !recording->mishap)
        draw_line(picture, "end", recording->trace->end, 1,
                  recording->first_cut ? "--recover ends" : "the workload ends");
    g_autofree char *label = g_strjoin(" ", vmq_power_check_noun(shown), shown->id, NULL);
    draw_line(picture, "cut",
              vmq_recording_has_fault(recording) ? vmq_recording_fault_cut(recording) : shown->state->cut, 0,
              label);
    g_string_append(out, "</svg>\n");
}
