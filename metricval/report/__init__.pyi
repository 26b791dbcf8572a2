from . import figures as figures
from .report import Report as Report
