#include "core/rules/holders.h"

#include <sys/param.h>

enum {
    SMALLEST_SHARE_SHOWN = 200, /* as a part of what is in use */
    SMALLEST_SHARE_BLAMED = 5
};

/* What a context, its code and its stacks can take without any allocation that we see. */
static uint64_t unseen_allowance(const MemoryFacts *facts) {
    return MIN(UINT64_C(2) << 30, facts->total / 5);
}

static uint64_t own_as_recorded(const MemoryFacts *facts) {
    uint64_t sum = 0;
    FOR_EACH (holder, facts->own) {
        sum += holder->size;
    }
    return sum;
}

bool memory_is_accounted_for(const MemoryFacts *facts) {
    return facts->total && facts->total - facts->free <= own_as_recorded(facts) + unseen_allowance(facts);
}

/* In a container NVML may give the host's numbers. This process is then the smallest that is large enough. */
static const GpuUser *own_entry(const MemoryFacts *facts) {
    const GpuUser *own = LIST_FIND(user, facts->users, user->is_this_process);
    uint64_t least = own_as_recorded(facts);
    for (size_t i = facts->users.count; !own && facts->has_context && i--;) {
        const GpuUser *user = &facts->users.items[i];
        bool fits = user->size >= least && (!facts->knows_own || user->size - least <= unseen_allowance(facts));
        own = fits && !user->name ? user : NULL;
    }
    return own;
}

static int largest_holding_first(const void *left, const void *right) {
    const Holding *one = left;
    const Holding *other = right;
    return (one->size < other->size) - (one->size > other->size);
}

Holdings holdings_of(Arena *arena, const MemoryFacts *facts) {
    uint64_t recorded = own_as_recorded(facts);
    Holdings holdings = {.used = facts->total - facts->free,
                         .ours = facts->knows_own ? recorded : facts->ever_allocated + facts->pool_reserved};
    FOR_EACH (holder, facts->own) {
        const char *lead = holder->size_at_line == holder->size
                               ? "; allocated"
                               : text_format(arena, "; %s of it allocated", text_size(arena, holder->size_at_line));
        LIST_PUSH(arena, &holdings.list,
                  (Holding){text_format(arena, "%s, in this process", holder->name), holder->size, holder,
                            user_line_after(arena, lead, holder->line)});
    }
    const GpuUser *own = own_entry(facts);
    FOR_EACH (user, facts->users) {
        if (user != own) {
            LIST_PUSH(arena, &holdings.list, (Holding){gpu_user_text(arena, user), user->size, NULL, ""});
            holdings.others += user->size;
        }
    }
    if (own && own->size > recorded) {
        static const OwnHolder rest = {0};
        holdings.ours = MAX(holdings.ours, own->size);
        LIST_PUSH(
            arena, &holdings.list,
            (Holding){"the rest of this process", own->size - recorded, &rest, ", such as its context and its code"});
    }
    LIST_SORT(holdings.list, largest_holding_first);
    return holdings;
}

const char *holdings_headline(Arena *arena, const Holdings *holdings) {
    const Holding *first = holdings->list.items;
    if (!holdings->list.count || !holdings->used || first->size <= holdings->used / 2 || first->size > holdings->used) {
        return "";
    }
    return text_format(arena, ": %s%s holds %s", first->name, strchr(first->name, ',') ? "," : "",
                       text_size(arena, first->size));
}

static void list_holders(Finding *finding, const Holdings *holdings) {
    Arena *arena = finding->arena;
    size_t shown = 0;
    uint64_t rest = 0;
    FOR_EACH (holding, holdings->list) {
        bool matters = !holding->own || holding->size >= holdings->used / SMALLEST_SHARE_SHOWN;
        if (matters && shown++ < MOST_HOLDERS_SHOWN) {
            finding_item(finding, "holders", "%s: %s%s",
                         holding->size ? text_size(arena, holding->size) : "an unknown part", holding->name,
                         holding->remark);
        } else if (matters) {
            rest += holding->size;
        }
    }
    if (shown > MOST_HOLDERS_SHOWN) {
        finding_item(finding, "holders", "%s: %zu more", text_size(arena, rest), shown - MOST_HOLDERS_SHOWN);
    }
}

static void fix_pools(Finding *finding, const MemoryFacts *facts, const Holdings *holdings) {
    FOR_EACH (holding, holdings->list) {
        const Package *package = holding->own ? holding->own->package : NULL;
        if (!package || holding->size < holdings->used / SMALLEST_SHARE_BLAMED) {
            continue;
        }
        /* An allocator empties its own cache before it gives up. */
        const char *advice = package->allocator.pool_advice;
        advice = advice || package == facts->asker ? advice : package->allocator.cache_advice;
        if (advice) {
            finding_fix(finding, "%s", advice);
        }
    }
    for (size_t i = 0; i < facts->loaded_files.count && !facts->knows_own; i++) {
        const char *advice = package_of(facts->loaded_files.items[i])->allocator.pool_advice;
        if (advice) {
            finding_fix(finding, "%s", advice);
        }
    }
}

void describe_holdings(Finding *finding, const MemoryFacts *facts, const Holdings *holdings) {
    Arena *arena = finding->arena;
    uint64_t used = holdings->used;
    bool others_are_named = holdings->others > used / 2;
    bool others_hold_it =
        others_are_named || (facts->total ? used / 2 > holdings->ours + unseen_allowance(facts) : !holdings->ours);
    bool surely_ours = facts->total && MAX(own_as_recorded(facts), facts->pool_reserved) >= used / 2;
    list_holders(finding, holdings);
    if (others_hold_it) {
        finding_fact(finding, "holder", "%sanother process: this one holds %s", others_are_named ? "" : "likely ",
                     holdings->ours ? text_format(arena, "only %s", text_size(arena, holdings->ours)) : "nothing");
    }
    if (facts->other_users.count) {
        finding_fact(finding, "others", "also using CUDA: %s", text_series(arena, facts->other_users, "and"));
    }
    if (holdings->others) {
        finding_keep_for_json(finding, "others");
    }
    if (others_are_named) {
        finding_keep_for_json(finding, "holder");
    } else if (!surely_ours || (facts->other_users.count && !facts->users.count)) {
        finding_fix(finding,
                    "see who holds the memory: %snvidia-smi --query-compute-apps=pid,name,used_memory --format=csv",
                    facts->users.count && others_hold_it ? "on the host, " : "");
    }
    const char *wait = "wait for the other process, or choose another GPU with CUDA_VISIBLE_DEVICES";
    if (others_hold_it) {
        finding_fix(finding, "%s", wait);
        return;
    }
    fix_pools(finding, facts, holdings);
    finding_fix(finding, "%s%s%s", finding->fixes.count && surely_ours ? "or " : "",
                surely_ours ? "" : "if this process holds it, ",
                facts->handle_of ? "create the handle before the large allocations, or leave some memory free"
                                 : "free what the program no longer needs, or work in smaller pieces");
    if (facts->asked && facts->asked <= facts->free + holdings->others &&
        holdings->others > used / SMALLEST_SHARE_BLAMED) {
        finding_fix(finding, "or %s", wait);
    }
}
