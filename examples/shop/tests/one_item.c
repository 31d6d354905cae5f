#include <stdio.h>
#include "cart.h"

int main(void) {
    long prices[] = {1000};
    long total = cart_total(prices, 1, 19);
    printf("one item: expected 1190, got %ld\n", total);
    return total != 1190;
}
