"""Asking agents a question, without their run noticing."""

from mesa_gabm.core.surveys.interview import Respondent
from mesa_gabm.core.surveys.log import SurveyLog
from mesa_gabm.core.surveys.survey import Survey

__all__ = ["Respondent", "Survey", "SurveyLog"]
