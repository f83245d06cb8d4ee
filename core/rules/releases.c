#include "core/rules/releases.h"

#include "core/rules/fit.h"
#include "core/rules/owners.h"

CudaRange toolkits_allowed(const Constraints *constraints) {
    int last = cuda_range_compatible(constraints->driver).last;
    FOR_EACH (gpu, constraints->gpus) {
        const Capability *capability = capability_of(gpu->sm);
        int own = capability ? cuda_range_of(capability->last_toolkit).last : 0;
        last = own && (!last || own < last) ? own : last;
    }
    return (CudaRange){last ? 100 : 0, last};
}

static bool suits_installer(const Release *release, Installer installer) {
    return release->install && (!release->installer || release->installer == installer);
}

bool releases_list_code(const Package *package, Installer installer) {
    FOR_EACH_RELEASE (release, package) {
        if (release->machine_code && suits_installer(release, installer)) {
            return true;
        }
    }
    return false;
}

static bool has_machine_code_for(Arena *arena, const Release *release, const Constraints *constraints, int sm) {
    StringList targets = text_split(arena, constraints->is_arm ? release->arm_code : release->machine_code, " ");
    return LIST_FIND(
        target, targets,
        image_runs_with(&(Image){.kind = IMAGE_CUBIN, .arch = arch_parse(*target)}, sm, constraints->driver));
}

typedef struct {
    bool covers;    /* all the GPUs */
    bool is_native; /* for all */
    bool starts;    /* on the driver */
} Suitability;

static Suitability suitability(Arena *arena, const Release *release, const Constraints *constraints) {
    Suitability fit = {.covers = constraints->is_arm ? release->arm_code : release->machine_code, .is_native = true};
    FOR_EACH (gpu, constraints->gpus) {
        bool is_native = has_machine_code_for(arena, release, constraints, gpu->sm);
        fit.is_native &= is_native;
        fit.covers &=
            is_native ||
            (release->ptx && image_runs_on(&(Image){.kind = IMAGE_PTX, .arch = arch_parse(release->ptx)}, gpu->sm));
    }
    Version least_driver =
        fit.is_native && release->cuda.major >= 11 ? VERSION2(release->cuda.major, 0) : release->cuda;
    fit.starts = !version_known(constraints->driver) || version_compare(least_driver, constraints->driver) <= 0;
    return fit;
}

/* Where the user's code has to change too, the choice is theirs. */
static const char *list_choices(Arena *arena, const Package *package, const Constraints *constraints) {
    StringList choices = {0};
    FOR_EACH_RELEASE (release, package) {
        Suitability fit = suitability(arena, release, constraints);
        if (fit.covers) {
            LIST_PUSH(arena, &choices,
                      text_format(arena, "%s (CUDA %s%s%s)", release->name, version_text(arena, release->cuda),
                                  fit.is_native ? "" : ", by JIT", fit.starts ? "" : ", with a newer driver"));
        }
    }
    return choices.count ? text_format(arena, "use %s %s", package->edition ? package->edition : package->name,
                                       text_series(arena, choices, "or"))
                         : NULL;
}

static bool release_has(const Release *release, const char *version) {
    Version own = version ? version_read(version, NULL) : (Version){0};
    own = VERSION2(own.major, own.minor);
    return version && version_compare(release->first, own) <= 0 && version_compare(own, release->last) <= 0;
}

const Release *release_numbered(const Package *package, const char *version) {
    FOR_EACH_RELEASE (release, package) {
        if (release_has(release, version)) {
            return release;
        }
    }
    return NULL;
}

/* With its variant in the version, pip replaces a wheel and leaves alone what that depends on. */
static const char *pinned(Arena *arena, const char *name, const char *version, const Release *release) {
    int length = (int)strcspn(version, "+");
    return text_shell_quote(arena, text_format(arena, "%s==%.*s+%s", name, length, version, release->install));
}

/* A nightly or a vendor's build has a version that the indexes lack. */
static bool is_published(const char *version) {
    return version && strspn(version, "0123456789.") == strcspn(version, "+");
}

static bool suits_python(const Release *release, const Distribution *owner) {
    const char *folder = owner->place ? strstr(owner->place, "/python3.") : NULL;
    return !folder || version_read(folder + strlen("/python"), NULL).minor >= release->least_python;
}

/* pip finds the companions' releases that go with a new one. Other packages that pin the old one need the user. */
static const char *install_variant(Arena *arena, const Package *package, const Release *release, const Owner *owner) {
    bool keeps_version = is_published(owner->package.version) && release_has(release, owner->package.version) &&
                         strcmp(owner->package.name, package->pip_name) == 0;
    const char *version = version_text(arena, keeps_version ? version_read(owner->package.version, NULL)
                                                            : VERSION3(release->last.major, release->last.minor, 0));
    StringList wheels = {0};
    LIST_PUSH(arena, &wheels, pinned(arena, package->pip_name, version, release));
    FOR_EACH (other, owner->beside) {
        if (text_has_word(package->companions, other->name)) {
            LIST_PUSH(arena, &wheels,
                      keeps_version ? pinned(arena, other->name, other->version, release) : other->name);
        }
    }
    StringList bound = {0};
    FOR_EACH (pin, owner->pinned_by) {
        if (!text_has_word(package->companions, pin->name)) {
            LIST_PUSH(arena, &bound, pin->name);
        }
    }
    const char *also = bound.count && !keeps_version
                           ? text_format(arena, " (%s must then be moved to a release for %s %s too)",
                                         text_series(arena, bound, "and"), package->name, version)
                           : "";
    return text_format(arena, "install %s %s's %s build%s: %s %s --index-url %s%s", package->name, version,
                       release->install, also, with_its_pip(arena, &owner->package, "pip install"),
                       text_join(arena, wheels, " "), package->variants, release->install);
}

const char *release_for_gpus(Arena *arena, const Package *package, const Owner *owner, const Constraints *constraints) {
    if (package->releases_differ_in_api) {
        return list_choices(arena, package, constraints);
    }
    const char *installed = owner->package.version;
    Installer installer = owner->package.installer ? owner->package.installer : package->usual_installer;
    const Release *best = NULL;
    FOR_EACH_RELEASE (release, package) {
        Suitability fit = suitability(arena, release, constraints);
        bool is_same_version = release_has(release, installed);
        bool is_installed = package->variants
                                ? is_same_version && text_ends_with(installed, release->install)
                                : is_same_version || (installed && release->install &&
                                                      strstr(release->install, text_format(arena, ":%s", installed)));
        /* Another variant of the same version leaves all that was built against it working. */
        if (fit.covers && fit.starts && !is_installed && suits_installer(release, installer) &&
            (is_same_version || suits_python(release, &owner->package)) &&
            (!best || is_same_version || !release_has(best, installed))) {
            best = release;
        }
    }
    if (!best) {
        return NULL;
    }
    return package->variants
               ? install_variant(arena, package, best, owner)
               : text_format(arena, "use a release of %s for CUDA %s that has code for this GPU: %s", package->name,
                             version_text(arena, best->cuda), with_its_pip(arena, &owner->package, best->install));
}

/* Before 11, the runtime's soname changed with every release; and 11.1 changed cuSOLVER's. */
static bool runs_on(const Release *release, Version cuda) {
    bool needs_same_minor = version_compare(release->cuda, VERSION2(11, 0)) <= 0;
    return release->cuda.major == cuda.major && (cuda.parts < 2 || cuda.minor == release->cuda.minor ||
                                                 (!needs_same_minor && cuda.minor > release->cuda.minor));
}

/* A toolkit of an older major release than a GPU has no code for it. */
static bool predates_a_gpu(Version cuda, const Constraints *constraints) {
    return LIST_FIND(gpu, constraints->gpus,
                     capability_of(gpu->sm) && capability_of(gpu->sm)->first_toolkit.major > cuda.major);
}

const Release *release_for_cuda(const Package *package, const Distribution *owner, Version cuda,
                                const Constraints *constraints) {
    CudaRange allowed = toolkits_allowed(constraints);
    Installer installer = owner->installer ? owner->installer : package->usual_installer;
    const Release *newest = NULL;
    FOR_EACH_RELEASE (release, package) {
        if (!package->variants && suits_installer(release, installer) && suits_python(release, owner) &&
            !predates_a_gpu(release->cuda, constraints) && (!constraints->is_arm || release->arm_code) &&
            (!allowed.first || cuda_range_has(allowed, release->cuda)) &&
            (!version_known(cuda) || runs_on(release, cuda))) {
            newest = release;
        }
    }
    return newest;
}
