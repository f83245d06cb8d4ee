#include "core/rules/image_requirements.h"

#include "core/base/text.h"
#include "core/knowledge/gpu_names.h"
#include "core/knowledge/toolkits.h"

#include <sys/param.h>

static RequirementResult met_if(bool holds) {
    return holds ? REQUIREMENT_MET : REQUIREMENT_UNMET;
}

static RequirementResult compare_versions(Version own, const char *sign, Version wanted) {
    if (!version_known(wanted) || !text_has_word("= != < <= > >=", sign)) {
        return REQUIREMENT_MALFORMED;
    }
    /* A branch stands for any of its releases. */
    if (!version_known(own) ||
        (own.parts == 1 && own.major == wanted.major && (wanted.minor || text_has_word("= != <= >", sign)))) {
        return REQUIREMENT_MAY_BE_MET;
    }
    int order = version_compare(own, wanted);
    if (*sign == '!') {
        return met_if(order != 0);
    }
    return met_if(order == 0 ? strchr(sign, '=') != NULL : *sign == (order < 0 ? '<' : '>'));
}

static RequirementResult compare_brand(Gpu gpu, const char *sign, const char *wanted) {
    const char *brands = gpu_brands(gpu);
    if (!text_has_word("= !=", sign)) {
        return REQUIREMENT_MALFORMED;
    }
    return brands ? met_if(text_has_word(brands, wanted) == (*sign == '=')) : REQUIREMENT_MAY_BE_MET;
}

static RequirementResult test_condition(Arena *arena, const char *condition, RequiredOf host) {
    const char *text = text_lower(arena, condition);
    size_t name_length = strcspn(text, "<>=!");
    size_t sign_length = strspn(text + name_length, "<>=!");
    const char *name = text_of_bytes(arena, bytes_of(text, name_length));
    const char *sign = text_of_bytes(arena, bytes_of(text + name_length, sign_length));
    const char *wanted = text + name_length + sign_length;
    if (strcmp(name, "brand") == 0) {
        return compare_brand(host.gpu, sign, wanted);
    }
    if (strcmp(name, "arch") == 0) {
        return compare_versions(host.gpu.sm ? VERSION2(host.gpu.sm / 10, host.gpu.sm % 10) : (Version){0}, sign,
                                version_parse(wanted));
    }
    return text_has_word("cuda driver", name)
               ? compare_versions(*name == 'c' ? host.cuda : host.release, sign, version_parse(wanted))
               : REQUIREMENT_MALFORMED;
}

/* As in the toolkit, what follows the deciding condition is not even read. */
RequirementResult requirement_test(Arena *arena, const char *value, RequiredOf host) {
    StringList alternatives = text_split(arena, value, " ");
    RequirementResult best = alternatives.count ? REQUIREMENT_UNMET : REQUIREMENT_MET;
    for (size_t i = 0; i < alternatives.count && best != REQUIREMENT_MET; i++) {
        StringList conditions = text_split(arena, alternatives.items[i], ",");
        RequirementResult worst = REQUIREMENT_MET;
        for (size_t j = 0; j < conditions.count && worst > REQUIREMENT_UNMET; j++) {
            RequirementResult own = test_condition(arena, conditions.items[j], host);
            worst = MIN(worst, own);
        }
        if (worst == REQUIREMENT_MALFORMED && best == REQUIREMENT_UNMET) {
            return worst;
        }
        best = MAX(best, worst);
    }
    return best;
}

Version requirement_least_cuda(Arena *arena, const char *value) {
    const char *text = text_lower(arena, text_trim(arena, value));
    return text_starts_with(text, "cuda>=") ? version_read(text + strlen("cuda>="), NULL) : (Version){0};
}

StringList requirement_branches(Arena *arena, const char *value, Gpu gpu) {
    StringList branches = {0};
    Version least = requirement_least_cuda(arena, value);
    for (const Toolkit *toolkit = known_toolkits;
         toolkit < known_toolkits + toolkit_count && version_compare(toolkit->cuda, least) < 0; toolkit++) {
        RequiredOf host = {gpu, toolkit->cuda, {.major = toolkit_driver_branch(toolkit), .parts = 1}};
        if (requirement_test(arena, value, host) == REQUIREMENT_MET) {
            LIST_PUSH(arena, &branches, text_format(arena, "%d", host.release.major));
        }
    }
    return branches;
}
