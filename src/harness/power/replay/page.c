/* Puts the failure, the picture, and a table of the states that were checked on one page. */
#include "src/harness/power/replay/page.h"

#include "src/base/data.h"
#include "src/harness/power/disk.h"
#include "src/harness/power/explain.h"
#include "src/harness/power/replay/picture.h"

#define MOST_ROWS 500

static void append_row(GString *out, const VmqPowerCheck *check)
{
    g_autoptr(VmqCutFindings) cut = vmq_power_describe(check);
    g_string_append_printf(out, "<tr><td>%s<td class=\"%s\">%s<td>%u<td>%u<td>%u of %u<td>", cut->id,
                           cut->reason ? "fail" : "pass", cut->reason ? cut->reason : "pass",
                           cut->after_writes, cut->after_flushes, cut->lost_writes, cut->pending_writes);
    vmq_html_append_text(out, cut->last_promise);
    g_autofree char *fault = cut->fault.kind == VMQ_FAULT_CUT ? NULL : vmq_fault_describe(cut->fault);
    if (fault)
        g_string_append_printf(out, "<td>%s", fault);
    else if (cut->first_cut)
        g_string_append_printf(out, "<td>in --recover, on cut %s", cut->first_cut);
    g_string_append_c(out, '\n');
}

static void append_table(GString *out, const VmqPowerTest *test)
{
    g_string_append(out,
                    "<h2>The states that were checked</h2>\n<table>\n"
                    "<tr><th>Cut<th>Result<th>After write<th>After flush<th>Writes lost<th>Last promise\n");
    guint rows[2] = {0};
    for (guint i = 0; i < test->checks->len; i++) {
        const VmqPowerCheck *check = test->checks->pdata[i];
        const gboolean failed = vmq_power_check_has_failed(check);
        if (!failed && !vmq_power_check_has_passed(check))
            continue;
        rows[failed]++;
        if (rows[failed] <= MOST_ROWS)
            append_row(out, check);
    }
    g_string_append(out, "</table>\n");
    if (MAX(rows[0], rows[1]) > MOST_ROWS)
        g_string_append_printf(out, "<p>Only the first %d of each result are listed.\n", MOST_ROWS);
}

static void append_definition(GString *out, const char *term, const char *text)
{
    if (!text)
        return;
    g_string_append_printf(out, "<dt>%s<dd>", term);
    vmq_html_append_text(out, text);
}

static void append_plan(GString *out, const VmqPowerPlan *plan)
{
    g_string_append(out, "<dl>");
    append_definition(out, "--mkfs", plan->mkfs);
    append_definition(out, "--mount", plan->mount);
    append_definition(out, "--setup", plan->setup);
    append_definition(out, "--workload", plan->workload);
    append_definition(out, "--recover", plan->recover);
    append_definition(out, "--check", plan->check);
    for (guint i = 0; i < plan->atomic.count; i++)
        append_definition(out, "--atomic", plan->atomic.items[i]);
    append_definition(out, "--mount-options", plan->mount_options);
    append_definition(out, "--fs", vmq_power_fs_name(plan));
    append_definition(out, "--root", plan->root ? "the machine's own disks" : NULL);
    g_string_append(out, "</dl>\n");
}

char *vmq_power_page(const VmqPowerTest *test, const VmqPowerCheck *shown)
{
    g_autoptr(GBytes) head = vmq_data_get("power-page.html");
    g_autoptr(GError) failure = NULL;
    if (shown->error)
        vmq_power_explain(shown, &failure);
    GString *out = g_string_new(g_bytes_get_data(head, NULL));
    g_string_append(out, "<h1>");
    vmq_html_append_text(out, failure ? failure->message : "Every state that was checked passed");
    g_string_append(out, "</h1>\n");
    append_plan(out, test->plan);
    g_string_append_printf(out, "<p>%s.\n", test->run->result->summary);
    g_string_append_printf(out, "<p>Writeback in this recording: %s.\n",
                           vmq_schedule_describe(shown->recording->schedule));
    vmq_power_append_picture(out, test->checks, shown);
    g_string_append(out,
                    "<p class=\"key\">The workload's calls, above the disk's requests in the order in which "
                    "they completed. The lane of data also has metadata that is written in place. Red writes "
                    "are lost in the cut that is marked. Point at a mark for its details.\n<pre>");
    vmq_html_append_text(out, failure ? vmq_error_get_detail(failure) : NULL);
    g_string_append(out, "</pre>\n");
    append_table(out, test);
    return g_string_free(out, FALSE);
}
