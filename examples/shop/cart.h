/* Prices are in cents, before tax. */
long cart_total(const long *prices, int count, int tax_percent);
