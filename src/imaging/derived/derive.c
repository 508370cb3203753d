/* Keys a derived image by its base, its set of packages and its size, and has it built under a lock of that
 * key. */
#include "src/imaging/derived/derive.h"

#include "guests/recipes/bundle.h"
#include "images/checksum-memo.h"
#include "src/base/text.h"
#include "src/imaging/build-machine.h"
#include "src/imaging/build.h"
#include "src/imaging/derived/index.h"
#include "src/imaging/image.h"

#include <string.h>

/* Raise this when vmq's own code makes another image from the same inputs. */
#define METHOD "1"
#define KEY_LENGTH 32

/* Neither the order of the packages counts, nor a repeat, nor the name of a file. */
static char *make_key(const VmqContext *context, const VmqImage *base, VmqDerivation wanted, VmqMemoMode mode,
                      GError **error)
{
    g_auto(VmqTextList) words = {0};
    for (const char *const *packages = wanted.packages; *packages; packages++) {
        const gboolean is_file = g_path_is_absolute(*packages);
        g_autofree char *checksum = is_file ? vmq_memo_checksum(context, *packages, mode, error) : NULL;
        if (is_file && !checksum)
            return NULL;
        g_autofree char *word =
            g_strconcat(is_file ? "file " : "name ", is_file ? checksum : *packages, NULL);
        vmq_text_list_add(&words, word);
    }
    g_autofree char *size = g_strdup_printf("root-size %" G_GUINT64_FORMAT, wanted.root_size);
    if (wanted.root_size)
        vmq_text_list_add(&words, size);
    g_auto(GStrv) set = vmq_text_set(vmq_text_list_strv(&words));
    g_autofree char *joined = g_strjoinv("\n", set);
    g_autofree char *all = g_strjoin("\n", METHOD, base->digest, joined, NULL);
    char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);
    key[KEY_LENGTH] = '\0';
    return key;
}

/* Another name may stand for the same base, and have been the first to ask. */
static VmqImage *open_as(const VmqContext *context, const char *key, const char *base)
{
    VmqImage *image = vmq_derived_index_open(context, key);
    if (!image)
        return NULL;
    g_free(image->name);
    image->name = g_strdup(base);
    return image;
}

static VmqImage *open_on(const VmqContext *context, const VmqImage *base, VmqDerivation wanted,
                         VmqMemoMode mode)
{
    g_autofree char *key = make_key(context, base, wanted, mode, NULL);
    return key ? open_as(context, key, base->name) : NULL;
}

VmqImage *vmq_derived_image_open(const VmqContext *context, const char *base, VmqDerivation wanted)
{
    g_return_val_if_fail(context && base && wanted.packages, NULL);
    g_autoptr(VmqImage) image = vmq_image_open(context, base, NULL);
    return image ? open_on(context, image, wanted, VMQ_MEMO_UPDATE) : NULL;
}

static gboolean check_packages(const VmqImage *base, const char *const *packages, GError **error)
{
    if (!vmq_apt_check_names(packages, error))
        return FALSE;
    const VmqArch *arch = vmq_arch_find(base->arch, error);
    if (!arch)
        return FALSE;
    return vmq_bundle_check_files(packages, arch, error);
}

VmqImage *vmq_derived_image_peek(const VmqContext *context, const char *base, VmqDerivation wanted,
                                 GError **error)
{
    g_return_val_if_fail(context && base && wanted.packages, NULL);
    g_autoptr(VmqImage) image = vmq_image_peek(context, base, error);
    if (!image)
        return NULL;
    if (!check_packages(image, wanted.packages, error))
        return NULL;
    VmqImage *built = open_on(context, image, wanted, VMQ_MEMO_READ_ONLY);
    if (built)
        return built;
    g_free(image->digest);
    image->digest = g_strdup(VMQ_STAND_IN_DIGEST);
    image->disk_size = MAX(image->disk_size, wanted.root_size);
    return g_steal_pointer(&image);
}

static VmqNameLock *lock_build(const VmqContext *context, const char *key, const char *title, GError **error)
{
    VmqNameLock *lock = vmq_name_lock(context, "derived", key, 0, NULL);
    if (lock)
        return lock;
    vmq_progress(context, "waiting for another command that is building %s", title);
    return vmq_name_lock(context, "derived", key, VMQ_FOREVER, error);
}

/* Needs the lock of @key. */
static VmqImage *build(const VmqContext *context, const char *key, const VmqImage *base, VmqDerivation wanted,
                       GError **error)
{
    g_autoptr(VmqImageDraft) draft =
        vmq_image_draft_derive(context, base, wanted.packages, wanted.root_size, error);
    if (!draft)
        return NULL;
    g_autofree char *key_now = make_key(context, base, wanted, VMQ_MEMO_UPDATE, NULL);
    if (g_strcmp0(key_now, key) != 0) {
        vmq_fail(error, VMQ_ERROR_BUSY, "a .deb file changed while vmq was installing it");
        return NULL;
    }
    g_autoptr(VmqImage) image = vmq_image_draft_publish(context, draft, error);
    if (!image)
        return NULL;
    image->name = g_strdup(base->name);
    image->from = g_strdup(base->name);
    if (!vmq_derived_index_add(context, key, image, wanted.packages, error))
        return NULL;
    return g_steal_pointer(&image);
}

VmqImage *vmq_derived_image_obtain(const VmqContext *context, const char *base, VmqDerivation wanted,
                                   GError **error)
{
    g_return_val_if_fail(context && base && wanted.packages, NULL);
    g_autoptr(VmqImage) from = vmq_image_obtain(context, base, error);
    if (!from)
        return NULL;
    g_auto(GStrv) set = vmq_text_set(wanted.packages);
    g_autofree char *key = make_key(context, from, wanted, VMQ_MEMO_UPDATE, error);
    if (!key)
        return NULL;
    g_autofree char *names = g_strjoinv(", ", set);
    g_autofree char *size = vmq_format_size(wanted.root_size);
    g_autofree char *root =
        wanted.root_size ? g_strconcat(set[0] ? " and " : "", "a root of ", size, NULL) : g_strdup("");
    g_autofree char *title = g_strdup_printf("'%s' with %s%s", base, names, root);
    g_autoptr(VmqNameLock) lock = lock_build(context, key, title, error);
    if (!lock)
        return NULL;
    VmqImage *image = open_as(context, key, base);
    if (image)
        return image;
    vmq_progress(context, "building %s; this happens once", title);
    image = build(context, key, from, (VmqDerivation){(const char *const *)set, wanted.root_size}, error);
    if (!image)
        g_prefix_error(error, "cannot build %s: ", title);
    return image;
}
