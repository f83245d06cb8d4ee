/* Shares one slot of a table among threads, none of which waits. A slot is vacant, then claimed by the thread that
 * fills it, then open to readers, then closed. It stays as it is while any reader has a pin in it.
 * All of this is safe in a signal handler. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* Zero is vacant. */
typedef atomic_uint Pins;

enum {
    PINS_CLAIMED = 1 << 30,
    PINS_OPEN = 1 << 29,
    PINS_COUNT = PINS_OPEN - 1
};

static inline bool pins_claim(Pins *pins) {
    return !*pins && atomic_compare_exchange_strong(pins, &(unsigned){0}, PINS_CLAIMED);
}

static inline void pins_open(Pins *pins) {
    *pins = PINS_CLAIMED | PINS_OPEN;
}

/* False unless the slot is open. */
static inline bool pins_take(Pins *pins) {
    unsigned seen = *pins;
    while ((seen & PINS_OPEN) && !atomic_compare_exchange_weak(pins, &seen, seen + 1)) {
    }
    return seen & PINS_OPEN;
}

/* True for the last reader of a closed slot. */
static inline bool pins_drop(Pins *pins) {
    return atomic_fetch_sub(pins, 1) == PINS_CLAIMED + 1;
}

/* True for the one caller that closed it. */
static inline bool pins_close(Pins *pins) {
    return atomic_fetch_and(pins, ~(unsigned)PINS_OPEN) & PINS_OPEN;
}

static inline void pins_vacate(Pins *pins) {
    *pins = 0;
}
