"""The indices of the R packages soundecology 1.3.3 and seewave 2.2.4, streamed.

They work at the file's own rate, with symmetric windows and the DC offset kept. R counts rows from 1
and truncates fractional row numbers; both are followed, as they move band edges by a row.
"""
