#include "core/rules/shortfall.h"

#include "core/knowledge/toolkits.h"
#include "core/rules/extensions.h"
#include "core/rules/install.h"
#include "core/rules/library_path.h"
#include "core/rules/owners.h"
#include "core/rules/releases.h"

const char *products_text(const Shortfall *shortfall, StringList names) {
    Arena *arena = shortfall->arena;
    StringList products = {0};
    FOR_EACH (name, names) {
        const CudaLibrary *library = cuda_library_of(*name);
        Version number = soname_version(*name);
        const char *product = path_name(*name);
        bool tells_major =
            shortfall->toolkits.first && shortfall->toolkits.last / 100 - shortfall->toolkits.first / 100 < 2;
        if (library && library->family == FAMILY_TOOLKIT && tells_major) {
            const char *toolkit = cuda_range_text(arena, shortfall->toolkits);
            product = names.count == 1 ? text_format(arena, "%s of %s", *name, toolkit)
                                       : text_format(arena, shortfall->is_partial ? "parts of %s" : "%s", toolkit);
        } else if (library && library->family != FAMILY_TOOLKIT && version_known(number) &&
                   !shortfall->missing_own_part) {
            product = number.major ? text_format(arena, "%s %s", library->product, version_text(arena, number))
                                   : library->product;
        }
        strings_add_once(arena, &products, product);
    }
    return text_series(arena, products, "and");
}

static bool is_searched(const Need *need, const char *folder) {
    return LIST_FIND(place, need->searched, place->folder && strcmp(place->folder, folder) == 0);
}

static void offer_paths(Finding *finding, const Shortfall *shortfall) {
    Arena *arena = shortfall->arena;
    FOR_EACH (folder, shortfall->unlinked) {
        finding_fix(finding, "restore the links that installing makes: ldconfig -n %s",
                    text_shell_quote(arena, *folder));
    }
    FOR_EACH (absent, shortfall->facts->absent) {
        if (absent->nameless) {
            const char *link = text_format(arena, "%s/%s", path_folder(arena, absent->nameless), absent->need->name);
            finding_fix(finding, "give it that name too: ln -s %s %s",
                        text_shell_quote(arena, path_name(absent->nameless)), text_shell_quote(arena, link));
        }
    }
    StringList unsearched = {0};
    bool all_configured = true;
    FOR_EACH (folder, shortfall->folders) {
        if (!is_searched(shortfall->facts->absent.items[0].need, *folder)) {
            LIST_PUSH(arena, &unsearched, *folder);
            all_configured &= strings_contain(shortfall->facts->configured_folders, *folder);
        }
    }
    if (unsearched.count && all_configured && !shortfall->flawed) {
        finding_fix(finding, "refresh the loader's cache, which is older than these files: %s ldconfig",
                    shortfall->facts->image ? "RUN" : "sudo");
    } else if (unsearched.count && shortfall->facts->image) {
        finding_fix(finding, "ENV LD_LIBRARY_PATH=%s${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}",
                    text_shell_quote(arena, text_join(arena, unsearched, ":")));
    } else if (unsearched.count) {
        finding_fix(finding, "%s%s",
                    shortfall->facts->in_jvm ? "before the JVM starts (java.library.path is not searched): " : "",
                    library_path_command(arena, text_join(arena, unsearched, ":")));
    }
}

static bool is_from_a_jar(const LoadFacts *facts) {
    return facts->in_jvm || facts->owner.package.installer == INSTALLER_MAVEN ||
           (facts->file && strstr(facts->file, "jni"));
}

static const Package *package_in_need(const LoadFacts *facts) {
    const Package *package = package_of(facts->file ? facts->file : "");
    return package->jvm_edition && is_from_a_jar(facts) ? package_edition(package->jvm_edition) : package;
}

/* For this CUDA or, if that is unknown, for any other than the one needed. */
static const Release *other_release(const Shortfall *shortfall, Version cuda) {
    const LoadFacts *facts = shortfall->facts;
    Distribution owner = is_from_a_jar(facts) ? (Distribution){.installer = INSTALLER_MAVEN} : facts->owner.package;
    const Release *release = release_for_cuda(package_in_need(facts), &owner, cuda, &facts->constraints);
    return release && !cuda_range_has(shortfall->toolkits, release->cuda) ? release : NULL;
}

static const Release *release_for_what_is_here(const Shortfall *shortfall) {
    const Release *newest = NULL;
    FOR_EACH (cuda, shortfall->other_toolkits) {
        const Release *release = other_release(shortfall, *cuda);
        newest = release && (!newest || release > newest) ? release : newest;
    }
    return newest;
}

static void offer_release(Finding *finding, const Shortfall *shortfall, const char *lead, const Release *release) {
    Arena *arena = finding->arena;
    finding_fix(finding, "%s, built for CUDA %s%s: %s", lead, version_text(arena, release->cuda),
                version_known(release->cudnn) ? text_format(arena, " and cuDNN %s", version_text(arena, release->cudnn))
                                              : "",
                with_its_pip(arena, &shortfall->facts->owner.package, release->install));
}

/* In place of installing the libraries. */
static void offer_alternative(Finding *finding, const Shortfall *shortfall) {
    const Distribution *owner = &shortfall->facts->owner.package;
    const Release *here = release_for_what_is_here(shortfall);
    bool is_old = shortfall->toolkits.first && shortfall->toolkits.last < 1200;
    const Release *later = is_old ? other_release(shortfall, (Version){0}) : NULL;
    if (here) {
        offer_release(finding, shortfall, "or use a release for the CUDA that is here", here);
    } else if (later && cuda_range_of(later->cuda).first > shortfall->toolkits.last) {
        offer_release(finding, shortfall, "or move to a later release", later);
    } else if (shortfall->other_toolkits.count && owner->installer && !package_in_need(shortfall->facts)->releases &&
               !package_in_need(shortfall->facts)->also_needed) {
        finding_fix(finding, "or use a release or variant of %s for CUDA %s, if it has one", owner->name,
                    cuda_release_text(finding->arena, cuda_range_compatible(shortfall->other_toolkits.items[0]).last));
    }
}

/* Where the libraries would load, and then fail on this driver or GPU. */
static void offer_what_runs(Finding *finding, const Shortfall *shortfall) {
    const LoadFacts *facts = shortfall->facts;
    const Release *release = release_for_what_is_here(shortfall);
    release = release ? release : other_release(shortfall, (Version){0});
    const char *variant = release_for_gpus(finding->arena, package_in_need(facts), &facts->owner, &facts->constraints);
    if (release) {
        offer_release(finding, shortfall, "use a release that this machine can run", release);
    } else if (variant) {
        finding_fix(finding, "%s", variant);
    } else {
        finding_fix(finding, "use a release or variant of %s for CUDA %s or older",
                    facts->owner.package.installer ? facts->owner.package.name : "the program",
                    cuda_release_text(finding->arena, toolkits_allowed(&facts->constraints).last));
    }
}

/* The minor release that is here already, in an image or a toolkit that lacks only some of its libraries. */
static CudaRange toolkit_to_complete(const LoadFacts *facts, CudaRange range) {
    const InstalledLibrary *runtime =
        LIST_FIND(copy, facts->installed.libraries,
                  file_is_runtime(copy->soname) && copy->cuda.parts == 2 &&
                      text_starts_with(copy->path, "/usr/local/cuda") && cuda_range_has(range, copy->cuda));
    return runtime && facts->constraints.has_nvidias_repository ? cuda_range_of(runtime->cuda) : range;
}

static bool serves(const InstalledLibrary *copy, const CudaLibrary *library, const Release *release) {
    return copy->library == library && (library->family == FAMILY_CUDNN ? copy->version.major == release->cudnn.major
                                                                        : copy->cuda.major == release->cuda.major);
}

/* True if pip has a release that would find here all that this one lacks, in the toolkit or the environment. */
static bool offer_release_that_loads(Finding *finding, const Shortfall *shortfall) {
    Arena *arena = shortfall->arena;
    const LoadFacts *facts = shortfall->facts;
    const Release *release = release_for_what_is_here(shortfall);
    StringList folders = {0};
    if (!release || release->installer != INSTALLER_PIP) {
        return false;
    }
    FOR_EACH (absent, facts->absent) {
        const CudaLibrary *library = cuda_library_of(absent->need->name);
        const InstalledLibrary *found =
            LIST_FIND(copy, facts->installed.libraries, library && serves(copy, library, release));
        if (!found) {
            return false;
        }
        if (!is_searched(absent->need, found->folder) && !strings_contain(facts->configured_folders, found->folder)) {
            strings_add_once(arena, &folders, found->folder);
        }
    }
    Release with_path = *release;
    if (folders.count) {
        with_path.install = text_format(arena, "%s && %s", release->install,
                                        library_path_command(arena, text_join(arena, folders, ":")));
    }
    offer_release(finding, shortfall, "use a release for the CUDA that is here", &with_path);
    return true;
}

static void add_what_follows(const Shortfall *shortfall, Wanted *wanted) {
    Arena *arena = shortfall->arena;
    int last = wanted->toolkits.last;
    StringList stems = text_split(arena, last ? package_in_need(shortfall->facts)->also_needed : NULL, " ");
    FOR_EACH (stem, stems) {
        strings_add_once(arena, &wanted->sonames, soname_in_toolkit(arena, *stem, VERSION2(last / 100, last % 100)));
    }
}

static void offer_packages(Finding *finding, const Shortfall *shortfall, StringList sonames) {
    Arena *arena = shortfall->arena;
    const LoadFacts *facts = shortfall->facts;
    Wanted wanted = {.sonames = sonames,
                     /* cuDNN, NCCL and cuRAND keep their sonames from one CUDA to the next. */
                     .toolkits = cuda_range_common(shortfall->toolkits, facts->runtime),
                     .constraints = &facts->constraints,
                     .owner = &facts->owner,
                     .pip_folder = facts->pip_folder};
    if (!wanted.toolkits.first || !install_command(arena, INSTALLER_CONDA, &wanted)) {
        wanted.toolkits = shortfall->toolkits;
    }
    wanted.toolkits = wanted.pip_folder ? wanted.toolkits : toolkit_to_complete(facts, wanted.toolkits);
    FOR_EACH (place, facts->absent.items[0].need->searched) {
        LIST_PUSH(arena, &wanted.searched, place->folder ? place->folder : "");
    }
    add_what_follows(shortfall, &wanted);
    /* With no package for one library, it takes the whole toolkit. */
    bool is_whole = wanted.toolkits.first && wanted.toolkits.last < 902 && sonames.count == 1;
    const char *products = is_whole && soname_toolkits(sonames.items[0]).first ? cuda_range_text(arena, wanted.toolkits)
                                                                               : products_text(shortfall, sonames);
    CudaRange allowed = toolkits_allowed(&facts->constraints);
    if (!shortfall->toolkits.first || cuda_range_common(shortfall->toolkits, allowed).first) {
        bool is_a_command =
            offer_matching_companion(finding, &facts->owner) || offer_release_that_loads(finding, shortfall);
        offer_install(finding, text_format(arena, "%sinstall %s", is_a_command ? "or " : "", products), &wanted);
        if (!is_a_command) {
            offer_alternative(finding, shortfall);
        }
        return;
    }
    const char *needed = cuda_range_text(arena, shortfall->toolkits);
    bool is_the_drivers =
        cuda_range_common(shortfall->toolkits, toolkits_allowed(&(Constraints){.gpus = facts->constraints.gpus})).first;
    if (is_the_drivers) {
        finding_fact(finding, "limit", "the driver is for CUDA %s, too old for %s",
                     version_text(arena, facts->constraints.driver), needed);
    } else {
        finding_fact(finding, "limit", "%s has dropped one of the GPUs", needed);
    }
    offer_what_runs(finding, shortfall);
    const char *floor =
        toolkit_driver_floor(VERSION2(shortfall->toolkits.first / 100, shortfall->toolkits.first % 100));
    const char *first = is_the_drivers ? text_format(arena, "or upgrade the driver%s%s, and then",
                                                     floor ? " to at least " : "", floor ? floor : "")
                                       : "or, to use only newer GPUs,";
    Constraints after = facts->constraints;
    after.gpus.count = is_the_drivers ? after.gpus.count : 0;
    wanted.constraints = &after;
    offer_install(finding, text_format(arena, "%s install %s", first, products), &wanted);
}

static void offer_installs(Finding *finding, const Shortfall *shortfall) {
    Arena *arena = shortfall->arena;
    StringList nvidias = {0};
    FOR_EACH (name, shortfall->to_install) {
        if (text_matches("libc.so.6 ld-linux*", *name)) {
            strings_add_once(arena, &finding->fixes,
                             "use a system or base image with glibc, such as Debian; CUDA does not run on musl");
        } else if (!cuda_library_of(*name)) {
            const char *command = system_package_of(*name);
            finding_fix(finding, "install the package that holds %s%s%s", path_name(*name), command ? ": " : "",
                        command ? command : "");
        } else {
            LIST_PUSH(arena, &nvidias, *name);
        }
    }
    if (shortfall->missing_own_part) {
        const InstalledLibrary *owner = &shortfall->missing_own_part->asker_library;
        const Distribution *package = &shortfall->facts->owner.package;
        const char *command = shortfall->facts->file && file_is_nvidias(shortfall->facts->file)
                                  ? reinstall_command(arena, package)
                                  : NULL;
        finding_fix(finding, "reinstall %s %s in %s, as its files work only as a whole set%s%s",
                    owner->library->product, version_text(arena, owner->version), owner->folder, command ? ": " : "",
                    command ? command : "");
    } else if (nvidias.count) {
        offer_packages(finding, shortfall, nvidias);
    }
}

static void offer_repair(Finding *finding, const Need *need) {
    Arena *arena = finding->arena;
    if (need->found) {
        finding_fix(finding, "remove the file that has the wrong name: rm %s",
                    text_shell_quote(arena, need->found->path));
    } else if (need->flaw == FLAW_UNREADABLE) {
        finding_fix(finding, "let it be read: chmod a+r %s", text_shell_quote(arena, need->flawed_path));
    } else if (need->flaw >= FLAW_EMPTY) {
        finding_fix(finding, "replace or remove %s: the search ends there", need->flawed_path);
    }
}

void offer_for_shortfall(Finding *finding, const Shortfall *shortfall) {
    if (shortfall->flawed) {
        offer_repair(finding, shortfall->flawed->need);
    }
    offer_paths(finding, shortfall);
    if (!shortfall->flawed || shortfall->flawed->need->flaw != FLAW_UNREADABLE || shortfall->facts->absent.count > 1) {
        offer_installs(finding, shortfall);
    }
}
