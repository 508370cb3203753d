/* How the result of each command is shown to people. */
#include "src/base/text.h"
#include "src/machine/conditions.h"
#include "src/report/store.h"
#include "src/report/text.h"

#include <string.h>

/* @rows holds string vectors of equal length, the first being the heading. */
static void append_table(GString *out, const GPtrArray *rows)
{
    const guint columns = g_strv_length(rows->pdata[0]);
    g_autofree gsize *widths = g_new0(gsize, columns);
    for (guint row = 0; row < rows->len; row++)
        for (guint column = 0; column < columns; column++)
            widths[column] = MAX(widths[column], strlen(((GStrv)rows->pdata[row])[column]));
    for (guint row = 0; row < rows->len; row++) {
        g_autoptr(GString) line = g_string_new(NULL);
        for (guint column = 0; column < columns; column++)
            g_string_append_printf(line, "%-*s", (int)widths[column] + 2, ((GStrv)rows->pdata[row])[column]);
        vmq_text_append_safely(out, g_strchomp(line->str));
        g_string_append_c(out, '\n');
    }
}

static void add_row(GPtrArray *rows, const char *const *cells, guint count)
{
    GStrv row = g_new0(char *, count + 1);
    for (guint i = 0; i < count; i++)
        row[i] = g_strdup(cells[i] && *cells[i] ? cells[i] : "-");
    g_ptr_array_add(rows, row);
}

#define ADD_ROW(rows, ...) \
    add_row(rows, (const char *const[]){__VA_ARGS__}, G_N_ELEMENTS(((const char *const[]){__VA_ARGS__})))

static char *list_forwards(JsonObject *machine)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GPtrArray) forwards = vmq_json_objects(machine, "forwards");
    for (guint i = 0; i < forwards->len; i++)
        g_string_append_printf(text, "%s127.0.0.1:%d->%d", i ? "," : "",
                               (int)vmq_json_int(forwards->pdata[i], "host", 0),
                               (int)vmq_json_int(forwards->pdata[i], "guest", 0));
    return g_string_free(text, FALSE);
}

/* Such as "debian+python3", from the member @key of @entry and its packages. The caller frees it. */
static char *name_with_packages(JsonObject *entry, const char *key)
{
    GString *name = g_string_new(vmq_json_string(entry, key));
    g_auto(GStrv) packages = vmq_json_strv(entry, "packages");
    for (char **package = packages; *package; package++) {
        g_autofree char *last_part = g_path_get_basename(*package);
        g_string_append_printf(name, "+%s", last_part);
    }
    return g_string_free(name, FALSE);
}

/* Such as "running (disk=full)". The caller frees it. */
static char *state_with_disk_faults(JsonObject *machine)
{
    g_autoptr(GString) faults = g_string_new(NULL);
    for (guint i = 0; i < VMQ_CONDITION_DISKS; i++) {
        const char *word = vmq_json_string(machine, vmq_conditions_disk_key(i));
        if (word && !g_str_equal(word, vmq_disk_state_word(VMQ_DISK_STATE_OK)))
            g_string_append_printf(faults, " %s=%s", vmq_conditions_disk_key(i), word);
    }
    const char *state = vmq_json_string(machine, "state");
    return faults->len ? g_strdup_printf("%s (%s)", state, faults->str + 1) : g_strdup(state);
}

static void show_status(GString *out, JsonObject *result, VmqStyle style)
{
    (void)style;
    g_autoptr(GPtrArray) machines = vmq_json_objects(result, "machines");
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    ADD_ROW(rows, "NAME", "IMAGE", "STATE", "READY", "PID", "ACCEL", "FORWARDS", "LAN", "OUTCOME");
    for (guint i = 0; i < machines->len; i++) {
        JsonObject *machine = machines->pdata[i];
        const int pid = (int)vmq_json_int(machine, "pid", 0);
        const gboolean clean_is_known = !json_object_get_null_member(machine, "clean");
        g_autofree char *pid_text = pid ? g_strdup_printf("%d", pid) : NULL;
        g_autofree char *forwards = list_forwards(machine);
        g_autofree char *lan =
            g_strjoin(":", vmq_json_string(machine, "lan"), vmq_json_string(machine, "lan_address"), NULL);
        g_autofree char *image = name_with_packages(machine, "image");
        g_autofree char *state = state_with_disk_faults(machine);
        const char *outcome = vmq_json_string(machine, "outcome");
        if (clean_is_known)
            outcome = vmq_json_bool(machine, "clean") ? "poweroff (clean)" : "poweroff (not clean)";
        ADD_ROW(rows, vmq_json_string(machine, "name"), image, state,
                vmq_json_bool(machine, "ready") ? "yes" : "no", pid_text, vmq_json_string(machine, "accel"),
                forwards, lan, outcome);
    }
    append_table(out, rows);
}

static void append_display(GString *out, JsonObject *machine)
{
    JsonObject *display = vmq_json_object(machine, "display");
    if (display)
        g_string_append_printf(out, "VNC is on %s port %d; its password is in %s\n",
                               vmq_json_string(display, "host"), (int)vmq_json_int(display, "port", 0),
                               vmq_json_string(display, "password_file"));
}

static void show_up(GString *out, JsonObject *result, VmqStyle style)
{
    (void)style;
    g_autoptr(GPtrArray) machines = vmq_json_objects(result, "machines");
    for (guint i = 0; i < machines->len; i++) {
        g_autofree char *forwards = list_forwards(machines->pdata[i]);
        g_string_append_printf(out, "%s is %s%s%s\n", vmq_json_string(machines->pdata[i], "name"),
                               vmq_json_bool(machines->pdata[i], "ready")
                                   ? "ready"
                                   : vmq_json_string(machines->pdata[i], "state"),
                               *forwards ? "; forwards " : "", forwards);
        append_display(out, machines->pdata[i]);
    }
}

static void show_install(GString *out, JsonObject *result, VmqStyle style)
{
    JsonObject *machine = vmq_json_object(result, "machine");
    if (!machine) {
        vmq_text_image_made(out, result, style);
        return;
    }
    g_string_append_printf(out, "%s is %s\n", vmq_json_string(machine, "name"),
                           vmq_json_string(machine, "state"));
    append_display(out, machine);
    g_auto(GStrv) steps = vmq_json_strv(result, "next");
    for (guint i = 0; steps[i]; i++)
        g_string_append_printf(out, "%u. %s\n", i + 1, steps[i]);
}

static void show_down(GString *out, JsonObject *result, VmqStyle style)
{
    (void)style;
    g_autoptr(GPtrArray) machines = vmq_json_objects(result, "machines");
    for (guint i = 0; i < machines->len; i++)
        g_string_append_printf(out, "%s was %s%s\n", vmq_json_string(machines->pdata[i], "name"),
                               vmq_json_bool(machines->pdata[i], "killed") ? "killed" : "stopped",
                               vmq_json_bool(machines->pdata[i], "deleted") ? " and deleted"
                                                                            : "; its disks are kept");
}

static void show_losses(GString *out, JsonObject *result, VmqStyle style)
{
    (void)style;
    if (json_object_has_member(result, "lost_writes"))
        g_string_append_printf(out, "%s lost %d of %d writes that were not flushed\n",
                               vmq_json_string(result, "name"), (int)vmq_json_int(result, "lost_writes", 0),
                               (int)vmq_json_int(result, "pending_writes", 0));
}

static void show_events(GString *out, JsonObject *result, VmqStyle style)
{
    (void)style;
    g_autoptr(GPtrArray) events = vmq_json_objects(result, "events");
    for (guint i = 0; i < events->len; i++)
        vmq_text_event(out, events->pdata[i]);
}

void vmq_text_event(GString *out, JsonObject *event)
{
    g_autoptr(JsonObject) data = json_object_new();
    if (vmq_json_object(event, "data"))
        vmq_json_merge(data, vmq_json_object(event, "data"));
    if (json_object_has_member(data, "argv"))
        json_object_remove_member(data, "argv");
    g_autofree char *facts = json_object_get_size(data) ? vmq_json_print(data, FALSE) : NULL;
    g_autofree char *line =
        g_strjoin(" ", vmq_json_string(event, "time"), vmq_json_string(event, "event"), facts, NULL);
    vmq_text_append_safely(out, line);
    g_string_append_c(out, '\n');
}

static void show_reply(GString *out, JsonObject *result, VmqStyle style)
{
    (void)style;
    g_autofree char *text = vmq_json_print_node(json_object_get_member(result, "return"), TRUE);
    g_string_append_printf(out, "%s\n", text);
}

static void show_line(GString *out, JsonObject *result, VmqStyle style)
{
    (void)style;
    if (g_strcmp0(vmq_json_string(result, "result"), "pass") != 0)
        return;
    vmq_text_append_safely(out, vmq_json_string(result, "line"));
    g_string_append_c(out, '\n');
}

static void add_image_row(GPtrArray *rows, JsonObject *image, const char *name_key)
{
    g_autofree char *name = name_with_packages(image, name_key);
    g_autofree char *digest = g_strndup(vmq_json_string(image, "digest"), 12);
    g_autofree char *size =
        g_strdup_printf("%" G_GINT64_FORMAT "M", (vmq_json_int(image, "stored_size", 0) >> 20) + 1);
    ADD_ROW(rows, name, digest, vmq_json_string(image, "arch"), vmq_json_string(image, "profile"), size,
            vmq_json_string(image, "from"), vmq_json_string(image, "created"));
}

static void show_images(GString *out, JsonObject *result, VmqStyle style)
{
    (void)style;
    g_autoptr(GPtrArray) images = vmq_json_objects(result, "images");
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GHashTable) built = g_hash_table_new(g_str_hash, g_str_equal);
    ADD_ROW(rows, "NAME", "DIGEST", "ARCH", "PROFILE", "SIZE", "FROM", "CREATED");
    for (guint i = 0; i < images->len; i++) {
        g_hash_table_add(built, (gpointer)vmq_json_string(images->pdata[i], "name"));
        add_image_row(rows, images->pdata[i], "name");
    }
    g_autoptr(GPtrArray) derived = vmq_json_objects(result, "derived");
    for (guint i = 0; i < derived->len; i++)
        add_image_row(rows, derived->pdata[i], "from");
    g_auto(GStrv) built_in = vmq_json_strv(result, "built_in");
    for (char **name = built_in; *name; name++)
        if (!g_hash_table_contains(built, *name))
            ADD_ROW(rows, *name, "", "", "", "", "", "on first use");
    append_table(out, rows);
}

static void show_picture(GString *out, JsonObject *result, VmqStyle style)
{
    (void)style;
    g_string_append_printf(out, "%s is %dx%d\n", vmq_json_string(result, "path"),
                           (int)vmq_json_int(result, "width", 0), (int)vmq_json_int(result, "height", 0));
}

static void show_iso(GString *out, JsonObject *result, VmqStyle style)
{
    (void)style;
    const gint64 files = vmq_json_int(result, "files", 0);
    g_string_append_printf(out, "%s holds %" G_GINT64_FORMAT " file%s\n", vmq_json_string(result, "path"),
                           files, files == 1 ? "" : "s");
}

static void show_version(GString *out, JsonObject *result, VmqStyle style)
{
    (void)style;
    g_string_append_printf(out, "vmq %s\n", vmq_json_string(result, "version"));
}

static VmqTone tone_of_check(const char *status)
{
    if (g_str_equal(status, "ok"))
        return VMQ_TONE_GOOD;
    return g_str_equal(status, "problem") ? VMQ_TONE_BAD : VMQ_TONE_WARNING;
}

static void show_checks(GString *out, JsonObject *result, VmqStyle style)
{
    g_autoptr(GPtrArray) checks = vmq_json_objects(result, "checks");
    for (guint i = 0; i < checks->len; i++) {
        const char *status = vmq_json_string(checks->pdata[i], "status");
        const char *hint = vmq_json_string(checks->pdata[i], "hint");
        vmq_text_paint(out, status, tone_of_check(status), style);
        g_string_append_printf(out, "%*s%-12s ", 9 - (int)strlen(status), "",
                               vmq_json_string(checks->pdata[i], "name"));
        vmq_text_append_safely(out, vmq_json_string(checks->pdata[i], "finding"));
        if (hint)
            g_string_append_printf(out, "\n%22shint: %s", "", hint);
        g_string_append_c(out, '\n');
    }
}

static void show_dry_run(GString *out, JsonObject *result)
{
    g_autoptr(GPtrArray) machines = vmq_json_objects(result, "machines");
    if (machines->len == 0)
        g_ptr_array_add(machines, result);
    for (guint i = 0; i < machines->len; i++) {
        g_auto(GStrv) argv = vmq_json_strv(machines->pdata[i], "argv");
        g_autofree char *line = vmq_text_quote_argv((const char *const *)argv);
        g_string_append_printf(out, "%s\n", line);
    }
}

typedef void ShowFunc(GString *out, JsonObject *result, VmqStyle style);

/* NULL for a view that has nothing to add at the end. */
static ShowFunc *find_view(VmqView view)
{
    switch (view) {
    case VMQ_VIEW_NONE:
    case VMQ_VIEW_CONSOLE_LOG:
        return NULL;
    case VMQ_VIEW_STARTED:
        return show_up;
    case VMQ_VIEW_STOPPED:
        return show_down;
    case VMQ_VIEW_LOST_WRITES:
        return show_losses;
    case VMQ_VIEW_STATUS:
        return show_status;
    case VMQ_VIEW_EVENTS:
        return show_events;
    case VMQ_VIEW_QMP_REPLY:
        return show_reply;
    case VMQ_VIEW_MATCHED_LINE:
        return show_line;
    case VMQ_VIEW_PICTURE:
        return show_picture;
    case VMQ_VIEW_TIMELINE:
        return vmq_text_timeline;
    case VMQ_VIEW_SUITE:
        return vmq_text_suite;
    case VMQ_VIEW_IMAGES:
        return show_images;
    case VMQ_VIEW_IMAGE_MADE:
        return vmq_text_image_made;
    case VMQ_VIEW_IMAGE_EXPORTED:
        return vmq_text_image_exported;
    case VMQ_VIEW_IMAGE_VERIFIED:
        return vmq_text_image_verified;
    case VMQ_VIEW_INSTALL:
        return show_install;
    case VMQ_VIEW_COLLECTED:
        return vmq_text_collected;
    case VMQ_VIEW_ISO:
        return show_iso;
    case VMQ_VIEW_CHECKS:
        return show_checks;
    case VMQ_VIEW_VERSION:
        return show_version;
    }
    g_return_val_if_reached(NULL);
}

void vmq_text_result(GString *out, const VmqVerb *verb, JsonObject *result, VmqStyle style)
{
    g_return_if_fail(verb && result);
    ShowFunc *show = find_view(verb->view);
    if (vmq_json_bool(result, "dry_run"))
        show_dry_run(out, result);
    else if (show)
        show(out, result, style);
}

void vmq_text_diagnostics(GString *out, const VmqVerb *verb, JsonObject *result, VmqStyle style)
{
    if (vmq_json_object(result, "error"))
        vmq_text_error(out, vmq_json_object(result, "error"), style);
    else if (vmq_json_string(result, "reason") && !vmq_json_string(result, "test"))
        vmq_text_error(out, result, style);
    g_autoptr(GPtrArray) machines = vmq_json_objects(result, "machines");
    for (guint i = 0; i < machines->len; i++) {
        const char *name = vmq_json_string(machines->pdata[i], "name");
        const char *why = vmq_json_string(machines->pdata[i], "killed_because");
        const char *cause = vmq_json_string(machines->pdata[i], "cause");
        const gboolean unknown = g_strcmp0(vmq_json_string(machines->pdata[i], "state"), "unknown") == 0;
        g_autofree char *line = NULL;
        if (why)
            line = g_strdup_printf("vmq: killed '%s': %s\n", name, why);
        else if (unknown && cause && verb->view == VMQ_VIEW_STATUS)
            line = g_strdup_printf("vmq: %s: %s\n", name, cause);
        vmq_text_append_safely(out, line);
    }
}
