//! One mechanism as it runs.

use std::sync::Arc;

use super::Cause;
use super::outputs::Outputs;
use super::plan::{Event, Input, Kind, Mover, Part, Plan};
use crate::game::{Collider, EntityId, Vec3};

/// A door, button, breakable, trigger or relay of the map.
#[derive(Clone)]
pub struct Mechanism {
    plan: Arc<Plan>,
    index: usize,
    state: State,
}

#[derive(Clone, Default)]
struct State {
    /// Disabled, or locked.
    is_off: bool,
    /// It stays only until its last output has been sent.
    is_gone: bool,
    outputs: Outputs,
    /// When a trigger may fire again, or a mover returns.
    due: f64,
    switched_at: f64,
    /// The players who touch it in this tick, and who did in the last.
    touches: u32,
    last_touches: u32,
    damage: i32,
    /// From 0 to 1, and whether it is at 1 or on its way there.
    travel: f32,
    is_open: bool,
    swings_back: bool,
}

impl Mechanism {
    pub(super) fn new(plan: Arc<Plan>, index: usize) -> Self {
        let part = &plan.parts[index];
        let is_open = match &part.kind {
            Kind::Mover(mover) if mover.stands_open => !mover.is_reversed,
            Kind::Mover(mover) => mover.starts_open,
            _ => false,
        };
        let (travel, due) = if is_open { (1.0, f64::INFINITY) } else { (0.0, 0.0) };
        let state = State { is_off: part.starts_off, is_open, travel, due, ..State::default() };
        Self { plan, index, state }
    }

    pub(super) fn part(&self) -> &Part {
        &self.plan.parts[self.index]
    }

    /// Its entity's origin, angles and shape.
    pub(super) fn place(&self) -> (Vec3, Vec3, Option<Collider>) {
        let (Part { kind, origin, angles, shape, .. }, state) = (self.part(), &self.state);
        let Kind::Mover(mover) = kind else {
            return (*origin, *angles, shape.filter(|_| !state.is_gone && !state.is_off));
        };
        let way = if mover.is_reversed { 1.0 - state.travel } else { state.travel };
        let turn = if state.swings_back { -mover.turn } else { mover.turn };
        (origin + mover.slide * way, angles + turn * way, shape.filter(|_| !state.is_gone))
    }

    /// For a trigger as the last tick left it: whether it acts now on those who were in it then.
    pub(super) fn acts_again(&self, now: f64, interval: f32) -> bool {
        let State { last_touches, due, switched_at, .. } = self.state;
        last_touches > 0 && now >= due || now - switched_at < 1.5 * f64::from(interval)
    }

    pub(super) fn is_finished(&self) -> bool {
        self.state.is_gone && self.state.outputs.is_idle()
    }

    pub(super) fn apply(&mut self, cause: Cause, now: f64) {
        if !self.state.is_gone {
            Turn { part: &self.plan.parts[self.index], state: &mut self.state, now }.apply(cause);
        }
    }

    pub(super) fn think(&mut self, now: f64, interval: f32) {
        let mut turn = Turn { part: &self.plan.parts[self.index], state: &mut self.state, now };
        match &turn.part.kind {
            _ if turn.state.is_gone => {}
            Kind::Trigger { wait, .. } => turn.count_touches(*wait),
            Kind::Mover(mover) => turn.travel(mover, interval),
            Kind::Breakable { .. } | Kind::Relay { .. } => {}
        }
    }

    pub(super) fn send_due(&mut self, now: f64, mut send: impl FnMut(EntityId, Input)) {
        self.state.outputs.send_due(now, &self.plan.parts[self.index].links, |link| {
            self.plan.id(link.target).into_iter().for_each(|id| send(id, link.input));
        });
    }
}

/// A mechanism within one call.
struct Turn<'a> {
    part: &'a Part,
    state: &'a mut State,
    now: f64,
}

impl Turn<'_> {
    fn fire(&mut self, event: Event) {
        self.state.outputs.fire(event, self.now, &self.part.links);
    }

    fn apply(&mut self, cause: Cause) {
        let state = &mut *self.state;
        match (cause, &self.part.kind) {
            (Cause::Input(Input::Kill), _) => state.is_gone = true,
            (Cause::Input(Input::SwitchOn), _) if !state.is_off => {}
            (Cause::Input(Input::SwitchOff), _) => state.is_off = true,
            (Cause::Input(Input::SwitchOn | Input::Switch), _) => {
                (state.is_off, state.switched_at) = (!state.is_off, self.now);
            }
            (Cause::Input(Input::CancelPending), _) => state.outputs.cancel(),
            (Cause::Input(Input::Trigger), &Kind::Relay { once, overlaps })
                if !state.is_off && (overlaps || state.outputs.is_idle()) =>
            {
                state.is_gone = once;
                self.fire(Event::Triggered);
            }
            (Cause::Touch(_), Kind::Trigger { .. }) if !state.is_off => state.touches += 1,
            (Cause::Damage(amount), &Kind::Breakable { health: Some(health), .. }) => {
                state.damage = state.damage.saturating_add(amount.max(0));
                state.is_gone = state.damage >= health;
                self.fire(Event::Damaged);
                if self.state.is_gone {
                    self.fire(Event::Broken);
                }
            }
            (Cause::Input(Input::Break) | Cause::Touch(_), Kind::Breakable { .. }) => {
                state.is_gone = true;
                self.fire(Event::Broken);
            }
            (_, Kind::Mover(mover)) if !mover.stands_open => self.operate(mover, cause),
            _ => {}
        }
    }

    fn count_touches(&mut self, wait: Option<f32>) {
        let now = std::mem::take(&mut self.state.touches);
        let before = std::mem::replace(&mut self.state.last_touches, now);
        let is_triggered = now > 0 && self.now >= self.state.due;
        for (event, happens) in [
            (Event::StartTouch, now > before),
            (Event::StartTouchAll, now > 0 && before == 0),
            (Event::Triggered, is_triggered),
            (Event::EndTouch, now < before),
            (Event::EndTouchAll, now == 0 && before > 0),
        ] {
            if happens {
                self.fire(event);
            }
        }
        match wait.filter(|_| is_triggered) {
            Some(wait) => self.state.due = self.now + f64::from(wait),
            None => self.state.is_gone = is_triggered,
        }
    }

    fn operate(&mut self, mover: &Mover, cause: Cause) {
        let State { is_open, is_off: is_locked, travel, .. } = *self.state;
        let opener = match cause {
            Cause::Input(Input::Close) => return self.set_open(mover, false),
            Cause::Input(Input::Open) if !is_locked => return self.set_open(mover, true),
            Cause::Input(Input::OpenOrClose) if !is_locked => {
                return self.set_open(mover, !is_open);
            }
            Cause::Input(Input::Press) => None,
            Cause::Use(_) if is_locked => return self.fire(Event::UsedWhileLocked),
            Cause::Use(from) if mover.on_use => Some(from),
            // A player leans on a door for many ticks, and would never let it stay open.
            Cause::Touch(from) if !is_open => Some(from),
            Cause::Damage(_) => {
                self.fire(Event::Damaged);
                if !mover.on_damage {
                    return;
                }
                None
            }
            _ => return,
        };
        if is_locked || travel != f32::from(is_open) || is_open && !mover.toggles {
            return;
        }
        if let (Some(leaf), Some(opener), false) = (mover.leaf, opener, is_open) {
            let side = leaf.cross(opener - self.part.origin).z;
            self.state.swings_back = side * mover.turn.y > 0.0;
        }
        self.set_open(mover, !is_open);
    }

    fn set_open(&mut self, mover: &Mover, is_open: bool) {
        if std::mem::replace(&mut self.state.is_open, is_open) != is_open {
            // A button that toggles counts as pressed both ways.
            let is_press = !mover.is_door && mover.toggles;
            self.fire(if is_open || is_press { Event::Opening } else { Event::Closing });
        }
    }

    fn travel(&mut self, mover: &Mover, interval: f32) {
        let (goal, state) = (f32::from(self.state.is_open), &mut *self.state);
        if state.travel == goal {
            if state.is_open && self.now >= state.due {
                self.set_open(mover, false);
            }
            return;
        }
        let step = (interval / mover.seconds).min(1.0);
        state.travel = goal.max(state.travel - step).min(state.travel + step);
        if state.travel == goal {
            state.due = self.now + mover.wait.map_or(f64::INFINITY, f64::from);
            self.fire(if goal == 1.0 { Event::Opened } else { Event::Closed });
        }
    }
}
