#include "cart.h"

/* Half a cent rounds up. */
static long with_tax(long cents, int tax_percent) {
    return (cents * (100 + tax_percent) + 50) / 100;
}

long cart_total(const long *prices, int count, int tax_percent) {
    long total = 0;
    for (int i = 0; i < count; i++)
        total += with_tax(prices[i], tax_percent);
    return total;
}
