//! Turns that outlast a window, a provider or a budget.
