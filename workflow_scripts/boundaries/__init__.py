"""The tables and figures of UBoCo, and the runs behind them."""
