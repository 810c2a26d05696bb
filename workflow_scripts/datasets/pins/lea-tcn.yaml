# `lea_tcn.py` reads these files, and gives their credit.
revision: 1
urls:
  "*": https://raw.githubusercontent.com/bityangke/AP_TCN/655684133f9059b4a980ffc88d4fec6ae8735b87/
