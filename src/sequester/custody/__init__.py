"""The vault: held-out data in a custodian's hands, and the looks that the custodian makes."""
