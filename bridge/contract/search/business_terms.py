"""The built-in glossary: general words of business and of office software, and nothing of one product."""

SYNONYMS = """
customer, client, debtor, buyer, purchaser, shopper, payer, consumer
supplier, vendor, creditor, provider, payee
seller, merchant, retailer, dealer, reseller
employee, worker, staff, staff member, personnel, contractor
user, principal, person, people
contact, contact person, recipient, subscriber, addressee
company, organization, organisation, business, firm, corporation, enterprise
department, division, cost center, cost centre
lead, prospect
opportunity, deal
manager, supervisor, boss
owner, ownership, responsible, in charge, assignee
delegate, deputy, proxy, assistant, behalf
partner, affiliate
group, team
administrator, admin
member, participant, attendee
guest, visitor, traveller, traveler, passenger
agent, agency, broker, representative
sponsor, funder, donor
branch, office, subsidiary
candidate, applicant

product, item, article, goods, sku, material, merchandise
stock, inventory, on hand
warehouse, depot, inventory location, storage location
quantity, qty, units, pieces
category, class, type, kind, group
order, purchase
quote, quotation, offer, estimate, proposal
contract, agreement
subscription, recurring, recurring payment, membership
delivery, shipment, shipping, dispatch, consignment
carrier, shipper, courier
parcel, package
tracking, trace
booking, reservation, book, reserve
line, row, position
discount, rebate, reduction
coupon, voucher, discount code, promo code, promotion
store, shop, outlet
cart, basket
catalog, catalogue, assortment
purchase order, po
return, rma
fulfil, fulfill, fulfilment, fulfillment
batch, lot
unit, uom, unit of measure
barcode, ean, upc, gtin
size, dimension, capacity
asset, resource
accommodation, lodging, hotel, house, apartment
trip, journey, travel, tour
vehicle, car, truck

invoice, bill
credit note, credit memo, invoice adjustment
payment, pay, paid, remittance, payout
refund, reimburse, repay, money back, pay back, give back
price, rate, cost, charge, fee, tariff
selling price, sales price, list price
cost price, purchase price, buying price
amount, total, sum
balance, funds, money
tax, vat, gst, sales tax
profit, margin, earnings
revenue, income, turnover, sales
expense, cost, spend, spending
salary, wage, payroll
entry, posting, transaction
ledger, journal, books
fiscal, financial, accounting
exchange rate, currency rate, conversion rate, fx rate
terms, conditions
limit, maximum, max, cap, ceiling, quota
minimum, min
unpaid, outstanding, open, unsettled, overdue
remainder, remaining, rest, left, outstanding
due, deadline
draft, unposted, unbooked
reminder, dunning
reconcile, match, settle
grant, award
bet, wager
stake, bet size
deposit, prepayment, down payment, advance, prepay
instalment, installment
receipt, voucher
cheque, check
bank account, iban
writeoff, write off, bad debt
depreciation, amortization, amortisation
accrual, deferral, deferred
budget, forecast, allowance
commission, revenue share
percent, percentage, pct
net, excluding tax, before tax
gross, including tax, with tax
statement, extract
loan, mortgage
share, stock, equity, security
claim, dispute, complaint, chargeback
leave, absence, vacation, holiday, time off
account, acct
amount, amt
number, nr, num
password, pwd, passwd
message, msg
transaction, txn, trx
reference, ref

address, street
postal code, zip, zip code, postcode
city, town
country, nation
region, state, province, county
location, place, site
phone, telephone, tel, mobile
email, mail, message
sms, text message
mailing, newsletter, delivery
distribution list, mailing list, dl
spam, junk
out of office, oof, auto reply, automatic reply
meeting, appointment
invitation, invite, invitee
website, site, web page
url, uri, link, hyperlink
comment, note, remark, memo
description, text
name, title
number, id, identifier, code
tag, label
attachment, file, document
folder, directory
image, picture, photo, photograph, avatar, snapshot
logo, icon
audio, sound, microphone
screenshot, screen capture
template, layout
ad, advert, advertisement, advertising
campaign, programme, program
audience, segment
experiment, test, trial
issue, ticket, bug, incident, defect, case
task, job, activity
time entry, timesheet, worklog, hours, time spent
mileage, distance
version, release, revision
report, statistics, stats, analytics, metrics
history, log, activity
notification, alert, warning, notice
news, announcement, bulletin
status, state
details, information, info, data
settings, configuration, config, preferences, options
attribute, property, field
rule, policy
error, fault, failure, problem
reason, cause
date, day
time, clock
interval, range, period, between
current, present, active
latest, last, newest, recent
past, history, previous, earlier
all, every, entire, whole
many, multiple, bulk, batch, mass
count, how many, number of
available, availability, free
updated, modified, changed
deleted, removed
finished, complete, done
background, async, asynchronous
video, movie, clip, footage
language, locale
calendar, agenda, diary
conversation, thread, discussion
subject, heading, header, headline
content, body
survey, questionnaire, poll
favorite, favourite, bookmark, starred
priority, urgency, severity
stage, phase, step
workflow, process, automation
extra, additional, optional, add on, supplement
keyword, search term, search word, search phrase
snapshot, checkpoint, restore point
target, targeting, criterion
child, sub, nested
summary, overview
label, caption
icon, thumbnail
period, term
begin, start, from date, opening
end, to date, closing
component, module, part
feature, capability, function
application, app, add in, plugin, extension
filter, criteria, criterion, saved search
recommendation, suggestion, recommend, suggest
default, standard
external, outside, third party
valid, correct, legal
duration, length
speed, bandwidth
first name, given name, forename
last name, surname, family name

password, credential, passphrase
permission, privilege, right, access, role, acl
token, session, api key
login, logon, sign in, sign on, authenticate, connect
logout, logoff, sign out, sign off, disconnect
mfa, two factor, multi factor
machine, vm, virtual machine, computer
device, equipment, hardware
memory, ram
processor, cpu, core
program, process, application, executable
ntp, time server
dns, name server
gateway, router
disk, drive, storage, medium, volume
network adapter, network interface, network card, nic
wifi, wireless, wlan
display, screen, monitor
operating system, os
backup, back up
certificate, cert
server, host
health, heartbeat, ping, alive

cancel, void, abort, revoke, terminate, withdraw, annul, call off
approve, accept, confirm, ratify, sign off
reject, decline, deny, refuse, disapprove
validate, verify, check, confirm
post, book, finalize
send, dispatch, transmit, deliver
copy, clone, duplicate
merge, combine, consolidate, join
move, transfer, relocate
convert, upgrade, turn, transform, promote
import, upload, load
export, download
start, launch, begin, initiate, power up, power on, boot
stop, halt, end, shut down, power down, power off
pause, suspend, hold, freeze
resume, continue, unpause, carry on, go on, wake
restart, reboot
restore, revert, roll back, recover
reverse, undo
enable, activate, turn on, switch on, unblock
disable, deactivate, turn off, switch off, block
clear, empty, purge, wipe, flush
run, execute, perform
subscribe, join, enrol, enroll, sign up, opt in
unsubscribe, leave, opt out
link, attach, associate, assign, connect
unlink, detach, unassign
schedule, plan, later
calculate, compute
renew, extend
expire, expiry, expiration
resolve, resolution
collect, capture
amend, amendment, correct, adjust, fix
subscribe, subscription
cancel, cancellation
apply, application
invoice, billing
choose, select, pick, choice
describe, description
receive, receipt, reception
deliver, delivery
authorize, authorise, authorization, authorisation
notify, notification
classify, classification, categorize
allocate, allocation, distribute, distribution, split
attach, plug in, mount, connect
detach, unplug, unmount, eject, disconnect
install, deploy
publish, release
archive, file away, retire
hide, conceal
dismiss, acknowledge
refresh, reload, sync, synchronize, synchronise
resize, enlarge, grow, shrink
compact, compress, shrink
appeal, contest, dispute
impersonate, act as
allow, permit, grant
"""
"""Each line lists words or phrases that may stand for each other. A word may be on several lines."""

RELATED = """
owe, owed, debt, arrears: balance, outstanding, open, debtor
receivable: debtor, customer, invoice, debt
payable: creditor, supplier
unpaid invoice, outstanding invoice, open invoice, overdue invoice: open entry, open item
unpaid bill, outstanding bill, open bill, overdue bill: open entry, open item
invoice, bill: entry
draft: current, pending
stock, on hand: availability
sell, sold: sales
buy, bought: purchase, order
sale, purchase: conversion, transaction
payment: transaction
charge: payment, bill
how much: amount, balance, price, total
how long: duration, time
how big, how large: size
how often: interval, frequency, count
how far: distance, progress, percent
earn, earned: revenue, commission, payment
expensive, cheap: price
late: due, overdue
spend, spending: budget
ship: delivery
sent: send, delivery
receive: recipient
won, lost, gain: profit, loss
odds: price
usage, consumption, consume: usage
colleague, coworker, operator: user, employee
user, account: login
employee, staff, member: user, principal
person, people: contact, recipient, member, lead, employee
account: user
money, cash: payment, amount
discussion, reply, feedback: comment
address book, phone book: contact, people, directory
trash, bin, inbox: folder, mailbox
apply, application: proposal, request
hold, waiting, unconfirmed: pending
reserve: authorization, hold
running, stopped, active, open, closed, enabled: state, status
block, deactivate, disable, bar: accessible, locked
copy: backup
sold, bought, contain: line, product
sent, happened: history, event
session: login, logout
live, located, based: address, city
old, age: date
heavy, weigh: weight
called, named: name
worth: value, amount
somebody, someone, who: user, contact
belong: member, membership
busy, vacant, vacancy: availability
finished, progress, ready: status
activate, deactivate, enable, disable, pause, suspend, resume, block: status, state, enabled, active
block, exclude, ban, blacklist: negative, exclusion, suppression, filter
rename: name
restart, reboot: reset
filter: rule
everyone, everybody: all, user, employee
everything: all
works for, work for: employee
recipient, mailing list: audience
spread: schedule, allocation
automatic, automatically: auto
who may, who can: permission, access, acl
message, email, mail, appointment, meeting: item
print, printable: pdf
where: address, location
when: date, time
why: reason
since: updated
child, sub: parent
inside, contain, content: item, child, member, line
image, picture, photo, video: media
import, upload: add
allow, able: permission, capability
notify, alert: subscribe
halt, stop: pause, cancel
delivered: tracking
review: status
sign up: subscriber
support: capability, available
possible, choose, choice: option, available
my, am: current
today, now: current
yesterday, week, month, year: date
phrase, keyword, word: text
"""
"""The words before the colon suggest those after it, more weakly than synonyms and not the other way round."""
